"""The user's names for arms, columns and values, in place of codes such as 1 and karnof."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from otr_core.columns import Table
from otr_core.steps.proposals.redcap import dictionary_labels, is_dictionary
from otr_core.tables.arm_names import arm_names, with_arms_renamed
from otr_core.tables.source import Source
from otr_core.tables.wording import Wording
from pages.forms.form import Form
from pages.forms.roles import Stage
from pages.session.state import visit
from pages.views import text

ACROSS = 3
MOST_ASKED = 60  # more fields would slow the page; a settings file can label the rest
MOST_ARMS = 24

Field = Callable[[str, str, str], str]  # from a label, a key and a first text, to the text now


def ask_labels(form: Form, described: pd.DataFrame, stages: list[Stage], is_seen: bool) -> None:
    """The fields start from the settings, or else from the labels that came with the files."""
    treatments = [name for stage in stages for name in stage["treatment"]]
    others = [name for stage in stages for name in stage["covariates"]]
    # These are asked for further down the page, so their widgets are read.
    further, subgroups, group = (
        st.session_state.get(form.place(setting), saved)
        for setting, saved in (
            ("also", form.spelled(each["outcome"] for each in form.old.get("also") or ())),
            ("subgroups", form.spelled(form.old.get("subgroups"))),
            ("group", form.old.get("group")),
        )
    )
    others += [*subgroups, *form.spelled(group)]
    outcomes = [form.new.get("outcome"), *further]
    names = list(dict.fromkeys(filter(None, [*treatments, *outcomes, *others])))
    offered, columns = _from_the_files(form.table), described.set_index("column")
    stated = Wording.stated(Table.of(form.table), form.old)
    labels = {name: stated.labels.get(name, offered.labels.get(name, "")) for name in names}
    units = {name: stated.units.get(name, "") for name in names}
    values = {n: dict(stated.value_labels.get(n, offered.value_labels.get(n, {}))) for n in names}
    arms = [stage["treatment"][0] for stage in stages if len(stage["treatment"]) == 1]
    st.caption(
        "Results, the desk and reports then use your words. No estimate changes."
        if names
        else "Choose the columns first."
    )
    for name in names[:MOST_ASKED]:
        field, column = _row_of_fields(form, is_seen), columns.loc[name]
        labels[name] = field(f"Show “{name}” as", f"label of {name}", labels[name])
        is_number = column.kind.startswith("number")
        is_coded = column.kind == "category" and form.table[name].dtype.kind in "iuf"
        is_flag = is_number and column.distinct == 2
        if name in arms or (name in others and (is_coded or is_flag)):
            question = "Name of arm “{}”" if name in arms else f"In “{name}”, {{}} means"
            values[name] = _ask_values(form, name, values[name], question, field)
        elif is_number and name not in treatments:
            units[name] = field(f"Unit of “{name}”", f"unit of {name}", units[name])
    # An emptied field is kept where it overrules a file's label.
    form.new["labels"] = {n: t.strip() for n, t in labels.items() if t or n in offered.labels}
    form.new["units"] = {name: unit.strip() for name, unit in units.items() if unit}
    form.new["value_labels"] = {n: v for n, v in values.items() if v or n in offered.value_labels}


def _row_of_fields(form: Form, is_seen: bool) -> Field:
    """A browser takes a second to draw so many, so those of a closed drawer are only read."""
    places = _places()

    def field(label: str, name: str, initial: str) -> str:
        if not is_seen:
            return st.session_state.get(form.place(name), initial)
        return next(places).text_input(text.literal(label), key=form.key(name, initial))

    return field


def _places() -> Iterator[Any]:
    while True:
        yield from st.columns(ACROSS, vertical_alignment="bottom")


def _ask_values(
    form: Form, name: str, given: dict[str, str], question: str, field: Field
) -> dict[str, str]:
    source = _source(form.table, form.old)
    written = visit().remember(
        f"values to name in {name}",
        form.table,
        source.recode.get(name),
        lambda: list(source.labels(name).categories[: MOST_ARMS + 1]),
    )
    if len(written) > MOST_ARMS:
        return given
    before, after = Wording(value_labels={name: given}).values(name, written), {}
    start, _, end = question.rpartition("{}")
    for value, called in zip(written, before, strict=True):
        initial = "" if called == value else called
        after[value] = field(start + value + end, f"name of {value} in {name}", initial).strip()
    return {value: called for value, called in after.items() if called}


def _from_the_files(table: pd.DataFrame) -> Wording:
    def gathered() -> Wording:
        origin = Table.of(table).origin
        labels = dict(origin.column_labels)
        # Where every value has a label, the column holds them already.
        values = {n: own for n, own in origin.value_labels.items() if n in table}
        values = {n: own for n, own in values.items() if table[n].dtype.kind in "iuf"}
        for dictionary in filter(is_dictionary, visit().bench().files.values()):
            of_columns, of_codes = dictionary_labels(dictionary)
            labels, values = labels | of_columns, values | of_codes
        return Wording({n: label for n, label in labels.items() if label != n}, {}, values)

    return visit().remember("labels from the files", table, None, gathered)


def _source(table: pd.DataFrame, settings: dict[str, Any]) -> Source:
    whole, recode = Table.of(table), settings.get("recode", {})
    return Source(whole, np.arange(len(table)), {}, recode, Wording.of(whole, settings))


def names_of_arms(table: pd.DataFrame, settings: dict[str, Any], treatment: Any) -> dict[str, str]:
    columns = [treatment] if isinstance(treatment, str) else list(treatment or ())
    if not columns:
        return {}
    asked = [settings.get(name) for name in ("recode", "labels", "value_labels")]
    return visit().remember(
        f"names of arms in {columns}",
        table,
        asked,
        lambda: arm_names(_source(table, settings), columns),
    )


def arms_by_name(table: pd.DataFrame, settings: dict[str, Any]) -> dict[str, Any]:
    return with_arms_renamed(settings, _renamings(table, settings))


def arms_by_value(table: pd.DataFrame, settings: dict[str, Any]) -> dict[str, Any]:
    """The form knows arms by their values, so that a cost outlasts a change of name."""
    back = [{name: value for value, name in own.items()} for own in _renamings(table, settings)]
    return with_arms_renamed(settings, back)


def _renamings(table: pd.DataFrame, settings: dict[str, Any]) -> list[dict[str, str]]:
    stages = settings.get("stages") or [settings]
    return [names_of_arms(table, settings, stage.get("treatment")) for stage in stages]
