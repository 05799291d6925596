"""Hand the rule over: its file, the library, the report and the exports."""

from functools import partial
from pathlib import PurePath

import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.hosting import library
from otr_core.report.sentences import tone
from otr_core.report.tree import tree_sentences
from otr_core.rules.exports import DIALECTS, FORMATS
from otr_core.rules.library import SUFFIX, add_rule, file_stem, saved_rules
from otr_core.rules.rule import Rule
from pages.forms.rule_choice import is_just_fitted, need_rule
from pages.session.state import visit
from pages.views import text, widgets


def report(stem: str) -> None:
    st.subheader("The report", anchor=False)
    if not is_just_fitted() or (result := visit().result) is None:
        st.caption("A report describes the training data, so it is made right after a fit.")
        return
    st.caption(
        "For those who must approve the rule: one file that opens in a browser and prints. It "
        "holds no one's values, and no count from 1 to 10."
    )
    name = visit().result_name

    def make() -> str:
        from otr_core.report.document import report_html

        return report_html(result, name)

    widgets.download("Download the report", make, f"{stem} report.html", primary=True)


def rule_to_hand_over(rule: Rule, stem: str) -> tuple[Rule, str]:
    """Where personalizing is not proven, the single best choice comes first."""
    result, verdict = visit().result, rule.verdict
    if not (result and is_just_fitted() and verdict and verdict.causal) or tone(rule) == "good":
        return rule, stem
    single = visit().remember("single arm", result, None, result.single_arm_rule)
    choices = ["One choice for everyone (advised)", "The personalized rule (not proven better)"]
    if st.radio("Which rule do you want to hand over?", choices) == choices[0]:
        return single, f"{stem} single choice"
    return rule, stem


def rule_file(rule: Rule, stem: str) -> None:
    st.subheader("The rule file", anchor=False)
    st.caption("Open it later on the Recommend page, without the data. It holds no one's record.")
    widgets.download("Download the rule", rule.to_bytes, f"{stem}{SUFFIX}", primary=True)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Or keep it in the library, as", stem, key=f"name {stem}")
        taken = name.strip() in saved_rules(library())
        save = st.button("Save in the library", icon=":material/save:")
    replace = taken and st.checkbox(
        "Replace the library's rule of that name", key=f"replace {name}"
    )
    if save:
        try:
            text.notice("good", f"Saved as {add_rule(library(), name, rule, replace)}.")
        except InputError as error:
            text.notice("serious", str(error))


def exports(rule: Rule, stem: str) -> None:
    st.subheader("To use it without this app", anchor=False)
    stage = widgets.choose_stage(len(rule.stages), "export stage")
    if len(rule.stages) > 1:
        stem += f" decision {stage}"
    short = rule.short_trees.get(stage)
    if short:
        text.say(
            "This rule is too involved to write out as a calculator, in SQL or in Python. Those "
            "three hold the nearest short tree instead:"
        )
        text.bullets(tree_sentences(short.in_place_of(rule.stage(stage))))
        text.notice("warning", short.in_words(rule.scale))
    places = [*st.columns(2, border=True), *st.columns(2, border=True)]
    for place, (name, kind) in zip(places, FORMATS.items(), strict=True):
        with place:
            text.heading(kind.title)
            st.caption(kind.description)
            dialect = "sqlite"
            if name == "sql":
                dialect = st.selectbox("Database", list(DIALECTS), format_func=DIALECTS.__getitem__)
            shortened = bool(short) and not kind.any_rule
            make = partial((rule.short_tree() if shortened else rule).export, name, stage, dialect)
            label, file_name = f"Download the {kind.title}", stem
            if shortened:
                label, file_name = f"{label} (short tree)", f"{stem} short tree"
            widgets.download(label, make, file_name.replace(" ", "_") + kind.suffix)


widgets.header("Download", "Hand the rule to those who will approve it and use it.")
rule = need_rule()
text.notice(tone(rule), f"{rule.headline}.")
stem = file_stem(PurePath(visit().rule_name).stem)
with st.container(border=True):
    report(stem)
rule, stem = rule_to_hand_over(rule, stem)
with st.container(border=True):
    rule_file(rule, stem)
exports(rule, stem)
