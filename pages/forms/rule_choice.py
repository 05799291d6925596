"""Which rule is in use: the one just fitted, one from the library, or one from a file."""

from pathlib import Path

import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.hosting import desk_only, library
from otr_core.rules.library import saved_rules
from otr_core.rules.rule import Rule, load_rule
from pages.session.library import LibraryCopy
from pages.session.state import visit
from pages.views import text, widgets

PROBLEM = "rule problem"
WATCH_SECONDS = 10


def is_just_fitted() -> bool:
    return (result := visit().result) is not None and visit().rule is result.rule


def need_rule() -> Rule:
    """Offer the choice. The page ends here until there is a rule."""
    _follow_the_library()
    fitted = [] if visit().result is None else [f"{visit().result_name} (just fitted)"]
    current = fitted[0] if is_just_fitted() else visit().rule_name if visit().rule else None
    labels = list(dict.fromkeys(filter(None, [*fitted, *saved_rules(library()), current])))
    key = f"rule {current} {labels}"  # a new fit takes over from whatever was chosen
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Rule",
            labels,
            labels.index(current) if current else None,
            key=key,
            placeholder="Choose a rule from the library" if labels else "The library is empty",
            on_change=lambda: _choose(st.session_state[key], fitted),
        )
        with st.popover("Open a rule file", icon=":material/folder_open:"):
            st.file_uploader(
                "Rule file (.otr)", key="rule file", on_change=_receive, max_upload_size=64
            )
    if problem := st.session_state.pop(PROBLEM, None):
        text.notice("serious", problem)
    if (rule := visit().rule) is None:
        message = "Choose a rule from the library, or open a rule file. No training data is needed."
        if not desk_only():
            widgets.empty_state(message, "data", "Or learn a rule from your own cases")
        text.notice("info", message)
        st.stop()
    if is_just_fitted() and visit().stale:
        text.notice("warning", "The table or the settings have changed since this rule was fitted.")
    if source := visit().rule_source:
        if source.is_replacement:
            text.notice(
                "warning",
                f"“{visit().rule_name}” was replaced in the library while it was open here. The "
                "new rule is now in use, so earlier advice may no longer hold.",
            )
        st.fragment(restart_if_replaced, run_every=WATCH_SECONDS)()
    return rule


def restart_if_replaced() -> None:
    """For a part of a page that runs without the rest."""
    if (source := visit().rule_source) and source.is_outdated:
        st.rerun()


def _follow_the_library() -> None:
    if (source := visit().rule_source) is None or not source.is_outdated:
        return
    _open(source.path, visit().rule_name, is_replacement=True)
    if not source.path.exists():
        st.session_state[PROBLEM] = f"“{visit().rule_name}” was removed from the library."


def _choose(label: str | None, fitted: list[str]) -> None:
    result, path = visit().result, saved_rules(library()).get(label or "")
    visit().rule_source = None
    if result and label in fitted:
        visit().rule, visit().rule_name = result.rule, visit().result_name
    elif label:
        _open(path or library() / label, label)
    else:
        visit().rule = None


def _receive() -> None:
    if (file := st.session_state["rule file"]) is not None:
        _open(file.getvalue(), f"{file.name} (opened)", f"“{file.name}”")


def _open(source: Path | bytes, label: str, name: str = "", is_replacement: bool = False) -> None:
    """A rule that fails to open leaves none in use, lest another's advice be taken for its own."""
    visit().rule, visit().rule_name = None, label
    visit().rule_source = (
        LibraryCopy.of(source, is_replacement) if isinstance(source, Path) else None
    )
    try:
        visit().rule = load_rule(source, name)
    except InputError as error:
        st.session_state[PROBLEM] = error.plain
