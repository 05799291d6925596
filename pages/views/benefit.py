"""How large the benefit is: on both scales, against harms, by risk, subgroup and threshold."""

from collections.abc import Callable, Iterable

import pandas as pd
import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.errors import InputError
from otr_core.report import arms, benefit
from otr_core.report.blocks import Block, Grid, Heading, Paragraph, as_lines
from otr_core.report.figures.theme import Exhibit
from pages.session.fitting import thresholds
from pages.session.state import visit
from pages.views import text, widgets


def how_large(result: Fit) -> None:
    def show(name: str, key: object, make: Callable[[], Iterable[Block]]) -> None:
        with st.spinner("Working it out…"):
            blocks = visit().remember(name, result, key, lambda: list(make()))
        for block in blocks:
            _draw(block)

    text.heading("The arms side by side")
    show("main result", None, lambda: [arms.main_result(result, False)])
    show("at horizon", None, lambda: arms.at_horizon(result, False))
    show("further outcomes", None, lambda: arms.further_outcomes(result, False))
    if not benefit.can_compare(result):
        return
    show("by risk", None, lambda: benefit.by_risk(result, False))
    show("by threshold", None, lambda: thresholds(visit(), result))
    stage, source = result.study.stages[0], result.study.whole
    chosen = [source.name(name) for name in result.study.spec.subgroups]
    offered = list(dict.fromkeys([*chosen, *stage.encoder.names[: stage.covariates]]))
    names = st.multiselect(
        "Subgroups to look at",
        offered,
        chosen,
        source.title,
        select_all=False,
        placeholder="Choose columns",
        help="The report shows those under “Groups to look at” on the Variables page.",
    )
    try:
        show("by subgroup", tuple(names), lambda: benefit.by_subgroup(result, names, False))
    except InputError as error:
        text.notice("info", error.plain)


def _draw(block: Block) -> None:
    match block:
        case Heading():
            text.heading(block.text)
        case Grid():
            text.aside(block.caption)
            text.table(pd.DataFrame(block.rows, columns=list(block.header)))
        case Exhibit():
            widgets.exhibit(block)
        case Paragraph(style="quiet"):
            text.aside(block.text)
        case _:
            text.say(*as_lines(block))
