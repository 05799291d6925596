"""The Results page's view of programs and terms."""

import streamlit as st

from otr_core.analysis.fit import Fit
from otr_core.basics.errors import InputError
from otr_core.checking.refreshed import compare_rules
from otr_core.hosting import library
from otr_core.report.programs import (
    program_sentences,
    refreshed_sentences,
    term_sentences,
    term_table,
)
from otr_core.rules.library import saved_rules
from otr_core.rules.rule import load_rule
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
    rules = saved_rules(library())
    if (
        name := st.selectbox("The rule in use", rules, None, placeholder="From the library")
    ) is None:
        return
    try:
        found = compare_rules(result, load_rule(rules[name]))
    except InputError as error:
        text.notice("warning", error.plain)
    else:
        text.bullets(refreshed_sentences(found, result.rule.scale))
