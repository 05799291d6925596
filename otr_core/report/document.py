"""The report for a committee, as one HTML file that opens offline."""

from plotly.offline import get_plotlyjs

from otr_core.analysis.fit import Fit
from otr_core.basics.templates import template
from otr_core.report.contents import TITLE, contents
from otr_core.report.figures.theme import CONFIG


def report_html(result: Fit, name: str = "", group: str | None = None) -> str:
    """`name` says which table was fitted; `group` is the audit's column, if not the fit's own."""
    return template(__package__, "report.html").render(
        title=f"{TITLE}: {name}" if name else TITLE,
        blocks=[(type(block).__name__, block) for block in contents(result, name, group)],
        plotly=get_plotlyjs(),
        config=CONFIG | {"responsive": False},
    )
