"""Step 4: the verdict, then the rule."""

from functools import partial

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.spec import Spec
from otr_core.report.figures import value
from otr_core.report.sentences import PROCEDURE_NOTE, amount, tone, verdict_sentences
from otr_core.report.tree import price_of_tree
from otr_core.rules.rule import Rule
from otr_core.rules.verdict import Verdict
from pages.forms import methods
from pages.session import jobs
from pages.session.fitting import start_fit, verdict_exhibits
from pages.session.state import visit
from pages.views import rule_views, text, widgets


def in_short(rule: Rule) -> list[str]:
    """What the verdict means. Its figures follow in the tiles, and in full in the first tab."""
    if rule.verdict is None or not rule.verdict.causal:
        return verdict_sentences(rule)
    tested = f"Tested on {rule.verdict.held_out:,} people it had not seen, the rule"
    if rule.verdict.verdict == "personalize":
        return [
            f"{tested} did better than any one choice for everyone, by more than chance explains."
        ]
    return [
        f"{tested} was not clearly better than one choice for everyone.",
        verdict_sentences(rule)[-1],
    ]


def lead(result: Fit) -> None:
    rule, verdict = result.rule, result.rule.verdict
    text.notice(tone(rule), *in_short(rule), title=rule.headline)
    if verdict and verdict.causal:
        key_figures(result, verdict)
    if notes := [finding for finding in result.findings if finding.severity != "serious"]:
        warnings = sum(finding.severity != "info" for finding in notes)
        label = f"Warnings to keep in mind ({warnings})" if warnings else "Notes on this fit"
        with st.expander(label, icon=":material/warning:" if warnings else ":material/info:"):
            text.findings(notes)


def key_figures(result: Fit, verdict: Verdict) -> None:
    scale, (first, second, third) = result.rule.scale, st.columns(3, border=True, gap="small")
    for place, label, gain in (
        (first, "Gain over the best single choice", verdict.gain_over_best_arm),
        (second, "Gain over current practice", verdict.gain_over_current),
    ):
        low, high = (
            amount(end, scale, gain.se).removesuffix(" in 100") for end in (gain.low, gain.high)
        )
        note = f"95% interval {low} to {high}" if gain.se else "The rule made that same choice"
        with place:
            text.key_figure(label, amount(gain.estimate, scale, gain.se), note)
    with third:
        shares = [f"{result.agreement(n):.0%}" for n in range(1, len(result.rule.stages) + 1)]
        of = "of people" if len(shares) == 1 else "of people, at each decision"
        text.key_figure("Already got what it recommends", ", ".join(shares), of)
    text.aside(
        f"Gains are in “{scale.name}”, where {scale.better} is better. A positive gain is good."
    )


def is_it_better(result: Fit) -> None:
    if verdict := result.rule.verdict:
        widgets.exhibit(value.gains(result.rule, verdict))
        widgets.exhibit(value.values(result.rule, verdict))
        gains = verdict_sentences(result.rule)[:2] if verdict.causal else []
        text.aside(" ".join([*gains, PROCEDURE_NOTE]))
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
        visit().load_spec(spec)
        start_fit(visit(), result.study.table, spec)
        widgets.open_page("fit")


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
    "Who gets what": lambda: rule_views.who_gets_what(result, stage()),
    "Where advice changes": lambda: rule_views.where_advice_changes(result, stage()),
    "What it rests on": lambda: rule_views.what_it_rests_on(result, stage()),
    "Other methods": lambda: other_methods(result),
}
for tab, view in zip(
    st.tabs(list(views), key="view", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            view()
st.divider()
widgets.go_to("checks", "Next: checks")
