"""Hand the rule over: its file, the library, the report and the exports."""

from functools import partial

import streamlit as st

import otr_core
from otr_core.basics.errors import InputError
from otr_core.hosting import library
from otr_core.report.sentences import tone
from otr_core.report.tree import tree_sentences
from otr_core.rules.exports import DIALECTS, FORMATS
from otr_core.rules.exports.size import TooLongForSql
from otr_core.rules.library import SUFFIX, add_rule, saved_rules
from otr_core.rules.rule import Rule
from pages.forms.rule_choice import is_just_fitted, need_rule
from pages.session.state import visit
from pages.views import file_names, text, widgets

SHORT_TREE = "Export the nearest short tree instead"


def report(stem: str) -> None:
    st.subheader("The report", anchor=False)
    if not is_just_fitted() or (result := visit().result) is None:
        st.caption("A report describes the training data, so it is made right after a fit.")
        return
    st.caption(
        "For a committee or a journal: a one-page summary, then the methods, tables, figures and "
        "reporting checklists. It holds no one's values, and no count from 1 to 10."
    )
    name, group = visit().result_name, visit().audited

    with st.container(horizontal=True):
        widgets.download(
            "Download the report",
            lambda: otr_core.report_html(result, name, group),
            f"{stem} report.html",
            primary=True,
        )
        widgets.download(
            "Word version, to edit",
            lambda: otr_core.report_docx(result, name, group),
            f"{stem} report.docx",
        )
        widgets.download(
            "Figures and their data",
            lambda: otr_core.report_figures(result, group),
            f"{stem} figures.zip",
        )


def rule_file(rule: Rule, stem: str) -> None:
    st.subheader("The rule file", anchor=False)
    st.caption("Open it later on the Recommend page, without the data. It holds no one's record.")
    widgets.download("Download the rule", rule.to_bytes, f"{stem}{SUFFIX}", primary=True)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Or keep it in the library, as", stem, key=f"name {stem}")
        taken = name.strip() in saved_rules(library())
        save = st.button("Save in the library", icon=":material/save:")
    replace = taken and st.checkbox(
        "Replace the library's rule of that name",
        key=f"replace {name}",
        help="The one that it replaces is kept, in the library's folder of earlier versions.",
    )
    if save:
        try:
            text.notice("good", f"Saved as {add_rule(library(), name, rule, replace)}.")
        except InputError as error:
            text.notice("serious", error.plain)


def exports(rule: Rule, stem: str) -> None:
    st.subheader("To use it without this app", anchor=False)
    stage = widgets.choose_stage(len(rule.stages), "export stage")
    if len(rule.stages) > 1:
        stem += f" decision {stage}"
    if stage in rule.short_trees and wants_short_tree(rule, stage):
        rule, stem = (
            visit().remember("short tree", rule, None, rule.short_tree),
            f"{stem} short tree",
        )
    if rule.method != "short_tree":
        st.caption("Each of these holds the rule itself, and advises exactly as the app does.")
    places = [*st.columns(2, border=True), *st.columns(2, border=True)]
    for place, (name, kind) in zip(places, FORMATS.items(), strict=True):
        with place:
            text.heading(kind.title)
            st.caption(kind.description)
            label = f"Download the {kind.title}"
            if rule.method == "short_tree":
                label += " (short tree)"
            file_name = stem.replace(" ", "_") + kind.suffix
            if name == "sql":
                sql_download(rule, stage, label, file_name)
            else:
                widgets.download(label, partial(rule.export, name, stage), file_name)


def wants_short_tree(rule: Rule, stage: int) -> bool:
    if not st.toggle(SHORT_TREE, help="It fits on paper, but gives some people other advice."):
        return False
    short = rule.short_trees[stage]
    text.bullets(tree_sentences(short.in_place_of(rule.stage(stage))))
    text.notice("warning", short.in_words(rule.scale))
    text.bullets(short.disagreements(rule.stage(stage)))
    return True


def sql_download(rule: Rule, stage: int, label: str, file_name: str) -> None:
    """Written before the click, since it may prove too long."""
    dialect = st.selectbox("Database", list(DIALECTS), format_func=DIALECTS.__getitem__)

    def written() -> bytes | None:
        try:
            return rule.export("sql", stage, dialect)
        except TooLongForSql:
            return None

    if sql := visit().remember("sql", rule, (stage, dialect), written):
        widgets.download(label, lambda: sql, file_name.replace(".sql", f"_{dialect}.sql"))
    else:
        remedy = f" For SQL, turn on “{SHORT_TREE}”." if stage in rule.short_trees else ""
        text.notice("warning", TooLongForSql.STATEMENT + remedy)


widgets.header("Download", "Hand the rule to those who will approve it and use it.")
rule = need_rule()
text.notice(tone(rule), f"{rule.headline}.")
stem = file_names.stem(visit().rule_name)
with st.container(border=True):
    report(stem)
with st.container(border=True):
    rule_file(rule, stem)
exports(rule, stem)
