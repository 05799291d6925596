"""Test a rule that already exists on new outcomes."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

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
from pages.views.file_names import file_name

MOST_CLAUSES = 8
NEW_CASES = "new cases"
LEARNED = "A rule that was learned here"
WRITTEN = "A rule that I write, such as “tutoring if GPA is below 2.5”"


class Request(NamedTuple):
    rule: Rule | WrittenRule
    table: pd.DataFrame
    settings: dict[str, Any]
    rule_name: str  # of a written rule, its words
    table_name: str


def saved_rule() -> Request:
    rule = need_rule()
    cases = prepared_upload(
        "New cases, with their treatments and outcomes",
        NEW_CASES,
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
        key=f"randomized {visit().mark('new cases', cases.frame)}",
        initial=False,
    )
    answered: dict[str, Any] = visit().remember("answers to check", cases.frame, id(rule), dict)
    settings = answered | {"propensity": "randomized" if randomized else None}
    spec = question_for(rule, cases.frame, **settings)

    def keep(answer: Answer) -> None:
        changed = msgspec.to_builtins(answer.applied_to(spec))
        answered.update({name: changed.get(name, own) for name, own in answer.settings.items()})

    if checked_study("study to check", cases.frame, spec, keep) is None:
        st.stop()
    return Request(rule, cases.frame, settings, visit().rule_name, visit().upload_name(NEW_CASES))


def written_rule() -> Request:
    table, spec = widgets.need_table(), visit().spec
    if spec is None or visit().unanswered:
        message = "First say which columns hold the treatment, the outcome and the covariates."
        widgets.empty_state(message, "variables", "Choose the variables")
    if spec.forbid or spec.capacity:
        text.aside("The settings' limits on seats and on who is eligible do not apply to it.")
        spec = spec.changed(forbid=None, capacity=None)
    if (study := checked_study("study to check", table, spec, take_answer)) is None:
        st.stop()
    stage, clauses, key = study.stages[0], [], f"written {visit().mark('written', table)}"
    text.aside(f"It is checked on “{visit().table_name}”, as set up on the Variables page.")
    others = [arm for arm in range(len(stage.arms)) if arm != stage.reference]
    choices = visit().choices

    def choose(label: str, usual: int, place: str) -> str:
        own = f"{key} {place} among {stage.arms}"
        return lasting(
            st.selectbox, label, stage.arms, key=own, initial=stage.arms[usual], width=320
        )

    for number in range(choices.setdefault(key, 1)):
        with st.container(border=True):
            label = "If not, give" if number else "Give"
            arm = choose(label, others[0], f"arm {number}")
            st.caption("to those who meet all of these conditions")
            names = stage.encoder.names[: stage.covariates]
            own, wording = f"{key} {number}", study.whole.wording
            if when := condition_form(own, table, names, is_lasting=True, wording=wording):
                clauses.append(Clause(arm, when))
    if choices[key] < MOST_CLAUSES:
        more = partial(choices.update, {key: choices[key] + 1})
        st.button("Add another case", icon=":material/add:", type="tertiary", on_click=more)
    rest = choose("Everyone else gets", stage.reference, "rest")
    if not clauses:
        text.aside("Add a condition, such as “gpa is below 2.5”.")
        st.stop()
    said = [f"“{c.arm}” if {in_words(c.when, stage.encoder)}" for c in clauses]
    text.bullets(said := [*said, f"Otherwise “{rest}”"])
    text.aside(
        "A blank meets no condition. A rule that was picked by looking at this table will look "
        "better than it is."
    )
    written, settings = WrittenRule(tuple(clauses), rest), msgspec.to_builtins(spec)
    return Request(written, table, settings, "; ".join(said), visit().table_name)


def as_text(check: RuleCheck, asked: Request) -> str:
    return f"Rule: {asked.rule_name}\nTable: {asked.table_name}\n\n{checked.as_text(check)}"


def show(check: RuleCheck, asked: Request) -> None:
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
    name = file_name("check", ".txt", asked.table_name, asked.rule_name)
    widgets.download("Download the figures as text", partial(as_text, check, asked), name)


widgets.header(
    "Check a rule",
    "Does a rule hold up on other people, such as next term's or another hospital's?",
)
sources: dict[str, Callable[[], Request]] = {LEARNED: saved_rule, WRITTEN: written_rule}
source = LEARNED  # a written rule is for one decision
if not visit().settings.get("stages"):
    source = lasting(st.radio, "Which rule?", list(sources), key="checked", initial=LEARNED)
rule, table, settings, *_ = asked = sources[source]()
# An answer is shown only beside the very rule, table and settings that it belongs to.
found: list[RuleCheck] = visit().remember("check", table, (rule, settings), list)
progress_bar.watch("check")
if found:
    show(found[0], asked)
elif not jobs.running("check"):
    work = lambda progress: found.append(check_rule(rule, table, progress=progress, **settings))  # noqa: E731
    st.button("Check the rule", type="primary", on_click=partial(jobs.start, "check", work))
