"""The choice of method. Its list and its forms are built from the registry."""

from typing import Any

import msgspec
import streamlit as st
from msgspec import inspect

from otr_core.basics.spec import Spec
from otr_core.learners.method import Method
from otr_core.learners.registry import METHODS
from otr_core.tables.study import Study
from pages.forms.form import Form
from pages.views import text

FEATURED = ("auto", "tree", "q")
TESTING = {
    "folds": ("Folds", "People are tested in this many blocks, each by a rule from earlier ones."),
    "seed": ("Random seed", "The same table, settings and seed give the same result."),
    "evaluate": ("Test on held-out people", "Without it the fit is quicker, but has no verdict."),
}


def title(name: str) -> str:
    return METHODS[name].title if name in METHODS else name


def ask_method(form: Form, spec: Spec, study: Study) -> None:
    usable = [name for name in METHODS if name == spec.method or is_installed(name)]
    others = [name for name in usable if name not in FEATURED]
    other_key = form.key("other method", spec.method if spec.method in others else None)
    featured = st.radio(
        "Method",
        FEATURED,
        None,
        format_func=title,
        captions=[METHODS[name].description for name in FEATURED],
        key=form.key("method", spec.method if spec.method in FEATURED else None),
        on_change=st.session_state.update,
        args=({other_key: None},),
    )

    def leave_featured() -> None:
        st.session_state[form.place("method")] = None if st.session_state[other_key] else "auto"

    is_open = st.session_state[form.key("open advanced", spec.method in others)]
    with st.expander("Other methods and advanced settings", is_open, icon=":material/tune:"):
        other = st.selectbox(
            "Another method",
            others,
            None,
            format_func=title,
            key=other_key,
            on_change=leave_featured,
            placeholder="None: the one chosen above",
        )
        name = form.new["method"] = other or featured or "auto"
        if other:
            st.caption(METHODS[name].description)
        if (unavailable := METHODS[name].unavailable) and (reason := unavailable()):
            text.notice("warning", reason)
        form.new["options"] = _options(
            form, METHODS[name], spec.options if name == spec.method else {}, study
        )
        st.divider()
        form.new["compare"] = st.multiselect(
            "Compare with other methods",
            [one for one in METHODS if one != name and (one in usable or one in spec.compare)],
            format_func=title,
            key=form.key("compare", [other for other in spec.compare if other in METHODS]),
            select_all=False,
            placeholder="None",
            help="All are tested on the same people, and the one that does best is kept.",
        )
        fields = {field.name: field for field in _fields(Spec)}
        with st.container(horizontal=True, vertical_alignment="bottom"):
            for setting, (label, why) in TESTING.items():
                key = form.key(setting, getattr(spec, setting))
                form.new[setting] = _widget(fields[setting].type, label, why, key)


def is_installed(name: str) -> bool:
    return not ((unavailable := METHODS[name].unavailable) and unavailable())


def _fields(struct: type) -> tuple[inspect.Field, ...]:
    described = inspect.type_info(struct)
    assert isinstance(described, inspect.StructType)
    return described.fields


def _options(form: Form, method: Method, given: dict[str, Any], study: Study) -> dict[str, Any]:
    """Those that were stated before, and those that now differ from their defaults."""
    defaults, options = msgspec.structs.asdict(method.options()), dict[str, Any]()
    refused = _refused_options(study)
    fields = (field for field in _fields(method.options) if field.name not in refused)
    for index, field in enumerate(fields):
        if index % 3 == 0:
            row = st.columns(3, vertical_alignment="bottom")
        kind, notes = _unwrapped(field.type)
        if field.name == "link" and options.get("model", defaults["model"]) != "regression":
            continue  # the other models choose their own
        key = form.key(f"{method.name} {field.name}", given.get(field.name, defaults[field.name]))
        with row[index % 3]:
            value = _widget(kind, notes.get("title", field.name), notes.get("description"), key)
        if field.name in given or value != defaults[field.name]:
            options[field.name] = value
    return options


def _refused_options(study: Study) -> set[str]:
    """Those that this study cannot take."""
    group = study.group and study.group.name
    is_usable = (group in (s.encoder.names[at] for at in s.usable) for s in study.stages)
    is_possible = {
        "group_dro": group is not None,
        "group_heads": all(is_usable),
        "link": study.outcome.scale.kind != "number",
    }
    return {option for option, possible in is_possible.items() if not possible}


def _unwrapped(kind: inspect.Type) -> tuple[inspect.Type, dict[str, Any]]:
    """A field's type without its title and description, and those."""
    if isinstance(kind, inspect.Metadata):
        return kind.type, kind.extra_json_schema or {}
    if isinstance(kind, inspect.UnionType):
        kinds, notes = zip(*map(_unwrapped, kind.types), strict=True)
        return inspect.UnionType(kinds), next(filter(None, notes), {})
    return kind, {}


def _widget(kind: inspect.Type, label: str, why: str | None, key: str) -> Any:
    """For a switch, a choice or a number; the last two may be left empty where None is allowed."""
    optional = isinstance(kind, inspect.UnionType)
    if isinstance(kind, inspect.UnionType):
        kind = next(one for one in kind.types if not isinstance(one, inspect.NoneType))
    shared: dict[str, Any] = {"key": key, "help": why}
    if isinstance(kind, inspect.BoolType):
        return st.checkbox(label, **shared)
    shared["placeholder"] = "Automatic"
    if isinstance(kind, inspect.LiteralType):
        return st.selectbox(label, kind.values, None if optional else 0, **shared)
    assert isinstance(kind, inspect.IntType | inspect.FloatType)
    whole = isinstance(kind, inspect.IntType)
    bounds = (kind.gt if kind.ge is None else kind.ge, kind.lt if kind.le is None else kind.le)
    low, high = (None if end is None else int(end) if whole else float(end) for end in bounds)
    step, digits = (1, "%d") if whole else (0.01, "%g")
    return st.number_input(label, low, high, None if optional else "min", step, digits, **shared)
