"""Test a rule that already exists on new outcomes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import pandas as pd
import streamlit as st

from otr_core.checking.given_rules import Clause, WrittenRule
from otr_core.checking.new_cases import needed_for_check, new_cases
from otr_core.checking.rule_check import RuleCheck, check_rule, question_for
from otr_core.columns import Table
from otr_core.findings import Answer
from otr_core.report import checked
from otr_core.report.sentences import verdict_tone
from otr_core.rules.conditions import in_words
from otr_core.rules.rule import Rule
from pages.forms.conditions import condition_form
from pages.forms.lasting import lasting
from pages.forms.new_files import prepared_upload
from pages.forms.questions import checked_study, take_answer
from pages.forms.rule_choice import need_rule
from pages.session import jobs
from pages.session.state import visit
from pages.views import progress_bar, text, widgets

Request = tuple[Rule | WrittenRule, pd.DataFrame, dict[str, Any]]
MOST_CLAUSES = 8


def saved_rule() -> Request:
    rule = need_rule()
    cases = prepared_upload(
        "New cases, with their treatments and outcomes",
        "new cases",
        rule,
        needed_for_check(rule.question) if rule.question else [],
        lambda tables: Table.of(new_cases(rule.question, tables)),
    )
    if cases is None:
        text.aside(
            "The people must be new to the rule. The file needs the columns that it was learned "
            "from, under the same names."
        )
        st.stop()
    randomized = lasting(
        st.checkbox,
        "In these new cases, the arms were assigned at random",
        key=f"randomized {id(cases.frame)}",
        initial=False,
    )
    answered: dict[str, Any] = visit().remember("answers to check", cases.frame, id(rule), dict)
    settings = answered | {"propensity": "randomized" if randomized else None}
    spec = question_for(rule, cases.frame, **settings)

    def keep(answer: Answer) -> None:
        changed = msgspec.to_builtins(answer.applied_to(spec))
        answered.update({name: changed.get(name) for name in answer.settings})

    if checked_study("study to check", cases.frame, spec, keep) is None:
        st.stop()
    return rule, cases.frame, settings


def written_rule() -> Request:
    table, spec = widgets.need_table(), visit().spec
    if spec is None or visit().unanswered:
        message = "First say which columns hold the treatment, the outcome and the covariates."
        widgets.empty_state(message, "variables", "Choose the variables")
    if (study := checked_study("study to check", table, spec, take_answer)) is None:
        st.stop()
    stage, clauses, key = study.stages[0], [], f"written {visit().edition}"
    text.aside(f"It is checked on “{visit().table_name}”, as set up on the Variables page.")
    others = [arm for arm in range(len(stage.arms)) if arm != stage.reference]
    choose: Callable[..., Any] = partial(
        st.selectbox, options=stage.arms, width=320, persist_state="session"
    )
    for number in range(st.session_state.setdefault(key, 1)):
        with st.container(border=True):
            label = "If not, give" if number else "Give"
            arm = choose(label, index=others[0], key=f"{key} {number} arm")
            st.caption("to those who meet all of these conditions")
            names = stage.encoder.names[: stage.covariates]
            if when := condition_form(f"{key} {number}", table, names):
                clauses.append(Clause(arm, when))
    if st.session_state[key] < MOST_CLAUSES:
        more = partial(st.session_state.update, {key: st.session_state[key] + 1})
        st.button("Add another case", icon=":material/add:", type="tertiary", on_click=more)
    rest = choose("Everyone else gets", index=stage.reference, key=f"{key} rest")
    if not clauses:
        text.aside("Add a condition, such as “gpa is below 2.5”.")
        st.stop()
    text.bullets([*(f"“{c.arm}” if {in_words(c.when)}" for c in clauses), f"Otherwise “{rest}”"])
    text.aside(
        "A blank meets no condition. A rule that was picked by looking at this table will look "
        "better than it is."
    )
    return WrittenRule(tuple(clauses), rest), table, msgspec.to_builtins(spec)


def show(check: RuleCheck) -> None:
    text.notice(verdict_tone(check.verdict), *checked.check_sentences(check), title=check.headline)
    text.findings(finding for finding in check.findings if finding.severity != "info")
    widgets.exhibit(checked.gains_exhibit(check))
    stage = widgets.choose_stage(len(check.study.stages), "checked stage")
    text.heading("Where it recommends each arm, was that arm better?")
    text.aside(
        "A positive lead means that it was, before any costs. The 95% intervals hold together."
    )
    widgets.table(checked.advantage_table(check, stage))
    if calibration := checked.calibration_exhibit(check, stage):
        widgets.exhibit(calibration)
    widgets.download("Download the figures as text", partial(checked.as_text, check), "check.txt")


widgets.header(
    "Check a rule",
    "Does a rule hold up on other people, such as next term's or another hospital's?",
)
sources: dict[str, Callable[[], Request]] = {
    "A rule that was learned here": saved_rule,
    "A rule that I write, such as “tutoring if GPA is below 2.5”": written_rule,
}
rule, table, settings = sources[
    st.radio("Which rule?", list(sources), key="checked", persist_state="session")
]()
# An answer is shown only beside the very rule, table and settings that it belongs to.
found: list[RuleCheck] = visit().remember("check", table, (rule, settings), list)
progress_bar.watch("check")
if found:
    show(found[0])
elif not jobs.running("check"):
    work = lambda progress: found.append(check_rule(rule, table, progress=progress, **settings))  # noqa: E731
    st.button("Check the rule", type="primary", on_click=partial(jobs.start, "check", work))
