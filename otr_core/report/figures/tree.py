"""A short tree as a flowchart. Each answer has a row of its own, so that it fits a phone."""

from typing import Any

from otr_core.report.figures.theme import (
    GREY,
    INK,
    Exhibit,
    advice_note,
    arm_colours,
    figure,
    noting,
    safe,
    tint,
)
from otr_core.report.tree import hides_counts, nodes
from otr_core.rules.stage import StageRule

LETTERS_ACROSS = 50  # that fit on a phone
LINE_HEIGHT, ROW_GAP = 17, 18  # pixels
MOST_LINES = 12
# Shares of the width.
ARMS_AT = 0.64
INDENT, DEEPEST = 0.06, 0.24
BOX_MARGIN = 0.05  # what a box takes beyond its letters
BOX = {"showarrow": False, "xanchor": "left", "align": "left", "font": {"size": 13}}
BOX |= {"borderpad": 4, "borderwidth": 1.5}


def flowchart(rule: StageRule, least_count: int = 0) -> Exhibit:
    listed, colours = nodes(rule), arm_colours(rule.arms)
    indent = min(INDENT, DEEPEST / max(1, *(node.depth for node in listed)))
    shows_counts = not hides_counts(rule, least_count)
    answers: list[dict[str, Any]] = []
    arms: list[dict[str, Any]] = []
    x: list[float | None] = []
    y: list[float | None] = []
    middle, bottom = {}, 0.0  # in pixels from the top
    for node in listed:
        left = indent * node.depth
        answer, arm = _wrapped(node.step if node.depth else "", ARMS_AT - left), ""
        if node.is_leaf:
            arm = f"<b>{_wrapped(node.arm, 1 - ARMS_AT)}</b>"
            arm += f"<br>{node.people:,} people" if shows_counts else ""
        height = ROW_GAP + LINE_HEIGHT * (1 + max(answer.count("<br>"), arm.count("<br>")))
        middle[node.id], bottom = bottom + height / 2, bottom + height
        row = BOX | {"y": middle[node.id]}
        if node.parent is not None:
            answers.append(
                row | {"x": left, "text": answer, "bgcolor": "white", "bordercolor": GREY}
            )
            x += [left - indent / 2, left - indent / 2, left, None]
            y += [middle[node.parent], middle[node.id], middle[node.id], None]
        if node.is_leaf:
            style = {"bgcolor": tint(colours[node.arm], 0.22), "bordercolor": colours[node.arm]}
            arms.append(row | style | {"x": ARMS_AT, "text": arm})
            x += [max(left, indent / 2), ARMS_AT, None]
            y += [middle[node.id], middle[node.id], None]

    margin = {"l": 0, "r": 0, "t": 0, "b": 10}
    made = figure(height=int(bottom) + 10, annotations=answers + arms, margin=margin)
    made.add_scatter(x=x, y=y, mode="lines", line={"color": GREY, "width": 1.5}, hoverinfo="skip")
    start = {"x": [indent / 2], "y": [middle[listed[0].id]]}
    made.add_scatter(**start, marker={"color": INK, "size": 12}, hoverinfo="skip")
    made.update_xaxes(showticklabels=False, showgrid=False, range=[0, 1])
    made.update_yaxes(visible=False, range=[bottom, 0]).update_layout(showlegend=False)
    return Exhibit(
        "The rule as a flowchart",
        "Start at the dot, and follow the boxes that are true of the person.",
        noting(made, advice_note(rule)),
    )


def _wrapped(text: str, share: float) -> str:
    return safe(text, int(LETTERS_ACROSS * (share - BOX_MARGIN)), MOST_LINES, slack=0)
