"""Step 4: the verdict, then the rule."""

from functools import partial

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.spec import Spec
from otr_core.report.answers import answers, overall
from otr_core.report.figures import value
from otr_core.report.sentences import PROCEDURE_NOTE, verdict_sentences
from otr_core.report.tree import price_of_tree
from pages.forms import methods
from pages.session import jobs
from pages.session.fitting import start_fit, verdict_exhibits
from pages.session.state import visit
from pages.views import benefit, programs, rule_views, text, widgets


def lead(result: Fit) -> None:
    rule, found = result.rule, visit().remember("answers", result, None, partial(answers, result))
    verdict = visit().remember("overall", result, None, partial(overall, result))
    said = [*verdict.sentences, *(verdict_sentences(rule) if len(found) < 3 else [])]
    text.notice(verdict.tone, *said, title=verdict.headline)
    for place, answer in zip(st.columns(len(found) or 1, gap="small"), found, strict=False):
        with place:
            text.answer(*answer)
    if notes := [finding for finding in result.findings if finding.severity != "serious"]:
        warnings = sum(finding.severity != "info" for finding in notes)
        label = f"Warnings to keep in mind ({warnings})" if warnings else "Notes on this fit"
        with st.expander(label, icon=":material/warning:" if warnings else ":material/info:"):
            text.findings(notes)


def is_it_better(result: Fit) -> None:
    if verdict := result.rule.verdict:
        widgets.exhibit(value.gains(result.rule, verdict))
        widgets.exhibit(value.values(result.rule, verdict))
        text.aside(PROCEDURE_NOTE)
    drawn, spec = verdict_exhibits(visit(), result), result.study.spec
    for name, central in (
        ("survival", True),
        ("budget", spec.costs or spec.capacity),
        ("arms", not verdict or verdict.verdict != "personalize"),
    ):
        if (shown := drawn[name]) and central:
            widgets.exhibit(shown)
        elif shown:
            with st.expander(shown.title):
                text.aside(shown.caption)
                widgets.chart(shown.figure)


def refit(label: str, spec: Spec) -> None:
    if st.button(label, disabled=visit().stale or jobs.running("fit")):
        start_fit(visit(), result.study.table, spec)
        st.rerun()


def other_methods(result: Fit) -> None:
    spec = result.study.spec
    if compared := verdict_exhibits(visit(), result)["comparison"]:
        widgets.exhibit(compared)
        text.say(*price_of_tree(result))
        with st.container(horizontal=True):
            for name in dict.fromkeys([spec.method, *spec.compare]):
                if name != result.rule.method:
                    options = spec.options if name == spec.method else None
                    alone = spec.changed(method=name, options=options, compare=None)
                    refit(f"Use “{methods.title(name)}” instead", alone)
        return
    rival = "auto" if spec.method == "tree" else "tree"
    text.say(
        "A short tree fits on paper, but may give worse advice than a flexible rule. Test both on "
        "the same people, and keep the better. The Fit page's advanced settings offer others."
    )
    refit(f"Compare with “{methods.title(rival)}”", spec.changed(compare=[rival], evaluate=True))


st.title("Results", anchor=False)
result = widgets.need_result()
text.aside(
    f"{visit().result_name} · {result.rule.rows:,} people · {methods.title(result.rule.method)}"
)
lead(result)

stage = partial(widgets.choose_stage, len(result.rule.stages), "stage shown")
views = {
    "Is it better?": lambda: is_it_better(result),
    "How large?": lambda: benefit.how_large(result),
    "Who gets what": lambda: rule_views.who_gets_what(result, stage()),
    "Where advice changes": lambda: rule_views.where_advice_changes(result, stage()),
    "What it rests on": lambda: rule_views.what_it_rests_on(result, stage()),
    "Other methods": lambda: other_methods(result),
}
if result.programs or result.study.spec.period:
    views["Programs and terms"] = lambda: programs.programs_and_terms(result)
for tab, view in zip(
    st.tabs(list(views), key="view", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            view()
st.divider()
widgets.go_to("checks", "Next: checks")
