"""A short tree as a flowchart, read from left to right."""

from statistics import mean

from otr_core.report.figures.theme import GREY, INK, Exhibit, arm_colours, figure, safe, tint
from otr_core.report.tree import hides_counts, nodes
from otr_core.rules.stage import StageRule

LETTERS_ACROSS = 96  # that fit on a printed page
LINE_HEIGHT = 18
MOST_LINES = 8
ROOT = 0.42  # where the first fork stands, just left of the boxes at 1


def flowchart(rule: StageRule, least_count: int = 0) -> Exhibit:
    listed, colours = nodes(rule), arm_colours(rule.arms)
    leaves, depth = [n for n in listed if n.is_leaf], max(node.depth for node in listed)
    row = {leaf.id: float(place) for place, leaf in enumerate(leaves)}
    for node in reversed(listed):  # children first
        if not node.is_leaf:
            row[node.id] = mean(row[n.id] for n in listed if n.parent == node.id)

    letters = max(min(LETTERS_ACROSS // (depth + 1) - 2, 22 if depth < 3 else 17), 10)
    box = {"showarrow": False, "borderpad": 6, "borderwidth": 1.5, "font": {"size": 13}}
    plain_box = box | {"bgcolor": "white", "bordercolor": GREY}
    boxes, x, y = [], [], []
    for node in listed:
        if node.parent is not None:
            start, here = max(node.depth - 1, ROOT), row[node.id]
            label = safe(node.step, letters, MOST_LINES)
            boxes.append(plain_box | {"x": node.depth, "y": here, "text": label})
            x += [start, start, node.depth, None]
            y += [row[node.parent], here, here, None]
    for leaf in leaves:
        size = "" if hides_counts(rule, least_count) else f"<br>{leaf.people:,} people"
        label, colour = f"<b>{safe(leaf.arm, letters)}</b>{size}", colours[leaf.arm]
        style = {"bgcolor": tint(colour, 0.22), "bordercolor": colour, "xanchor": "left"}
        boxes.append(box | style | {"x": depth + 0.6, "y": row[leaf.id], "text": label})
        x += [max(leaf.depth, ROOT), depth + 0.6, None]
        y += [row[leaf.id], row[leaf.id], None]

    lines = 1 + max(str(one["text"]).count("<br>") for one in boxes)
    made = figure(height=40 + len(leaves) * (lines * LINE_HEIGHT + 30), annotations=boxes)
    made.add_scatter(x=x, y=y, mode="lines", line={"color": GREY, "width": 1.5}, hoverinfo="skip")
    made.add_scatter(
        x=[ROOT], y=[row[listed[0].id]], marker={"color": INK, "size": 12}, hoverinfo="skip"
    )
    made.update_layout(showlegend=False, xaxis={"visible": False, "range": [0.3, depth + 1.65]})
    return Exhibit(
        "The rule as a flowchart",
        "Start at the dot, and follow the boxes that are true of the person.",
        made.update_yaxes(visible=False, range=[len(leaves) - 0.5, -0.5]),
    )
