"""The Results page's view of programs and terms."""

from functools import partial
from pathlib import Path

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.errors import InputError
from otr_core.checking.refreshed import compare_rules, is_comparable
from otr_core.hosting import library
from otr_core.report.programs import (
    program_sentences,
    refreshed_sentences,
    term_sentences,
    term_table,
)
from otr_core.rules.library import saved_rules
from otr_core.rules.rule import load_rule
from pages.session.library import LibraryCopy
from pages.session.state import visit
from pages.views import text


def programs_and_terms(result: Fit) -> None:
    if sentences := visit().remember("programs", result, None, lambda: program_sentences(result)):
        text.heading("What each program does")
        text.aside("The average effect of adding each to whatever other programs a person had.")
        text.bullets(sentences)
    if sentences := term_sentences(result):
        text.heading("The effects by term")
        text.say(*sentences)
    if (table := term_table(result)) is not None:
        text.table(table)
        text.aside(f"The change in “{result.rule.scale.name}”, with its 95% interval.")
    if result.evaluation is not None and result.study.spec.period is not None:
        against_rule_in_use(result)


def against_rule_in_use(result: Fit) -> None:
    text.heading("Is it better than the rule in use?")
    if not (rules := _comparable_rules(result)):
        text.aside("The library has no rule for this outcome to compare it with.")
        return
    name = st.selectbox("The rule in use", list(rules), None, placeholder="From the library")
    if name is None:
        return
    try:
        found = compare_rules(result, load_rule(rules[name]))
    except InputError as error:
        text.notice("warning", error.plain)
    else:
        text.bullets(refreshed_sentences(found, result.rule.scale))


def _comparable_rules(result: Fit) -> dict[str, Path]:
    def suits(path: Path) -> bool:
        try:
            return is_comparable(result.rule, load_rule(path))
        except InputError:
            return False

    return {
        name: path
        for name, path in saved_rules(library()).items()
        if visit().remember(f"suits {name}", result, LibraryCopy.of(path), partial(suits, path))
    }
