"""What one visitor has loaded and fitted. It lives in their session, never in a shared cache."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec

if TYPE_CHECKING:  # the first page must not wait for these
    import pandas as pd

    from otr_core.analysis.fit import Fit
    from otr_core.rules.rule import Rule

Value = TypeVar("Value")


@dataclass(eq=False)
class Visit:
    table: pd.DataFrame | None = None
    table_name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # a Spec's fields, perhaps not yet all
    unanswered: list[str] = field(default_factory=list)  # what the form still has to be told
    edition: int = 0  # part of each form widget's key, so that loaded settings replace what it held
    result: Fit | None = None  # of the last fit that finished
    result_name: str = ""  # of the table that it was fitted on
    rule: Rule | None = None  # the one in use: the last fitted, or one opened since
    rule_name: str = ""
    _remembered: dict[str, tuple[object, object, Any]] = field(default_factory=dict)

    @property
    def spec(self) -> Spec | None:
        """None until the settings are complete."""
        try:
            return None if self.unanswered else Spec.build(**self.settings)
        except InputError:
            return None

    @property
    def stale(self) -> bool:
        """Whether the table or the settings have changed since the result was fitted."""
        study = self.result.study if self.result else None
        return study is not None and (study.table is not self.table or study.spec != self.spec)

    def load_table(self, table: pd.DataFrame, name: str) -> None:
        """The settings stay only for a table with the same columns, such as a corrected export."""
        if self.table is None or list(self.table.columns) != list(table.columns):
            self.load_settings({})
        self.table, self.table_name = table, name
        self._forget_the_replaced()

    def load_settings(self, settings: dict[str, Any]) -> None:
        self.settings, self.unanswered = settings, []
        self.edition += 1

    def load_spec(self, spec: Spec) -> None:
        self.load_settings(msgspec.to_builtins(spec))

    def keep(self, result: Fit, table_name: str) -> None:
        self.result, self.result_name = result, table_name
        self.rule, self.rule_name = result.rule, table_name
        self._forget_the_replaced()

    def remember(self, name: str, of: object, key: object, compute: Callable[[], Value]) -> Value:
        """`compute()`, kept under `name` for as long as `of` is the same object and `key` equal."""
        kept = self._remembered.get(name)
        if kept is None or kept[0] is not of or kept[1] != key:
            kept = self._remembered[name] = of, key, compute()
        return kept[2]

    def _forget_the_replaced(self) -> None:
        """Frees the memory of earlier tables and results."""
        self._remembered = {
            name: kept
            for name, kept in self._remembered.copy().items()
            if kept[0] is self.table or kept[0] is self.result
        }


def visit() -> Visit:
    return st.session_state.setdefault("visit", Visit())
