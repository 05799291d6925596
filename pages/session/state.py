"""What one visitor has loaded and fitted. It lives in their session, never in a shared cache."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
import streamlit as st

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec, as_steps
from otr_core.basics.steps import table_name

if TYPE_CHECKING:  # the first page must not wait for these
    import pandas as pd

    from otr_core.analysis.fit import Fit
    from otr_core.columns import Table
    from otr_core.rules.rule import Rule
    from pages.session.preparing import Bench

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
    audited: str | None = None  # the column last chosen on the Groups page, for the report
    _bench: Bench | None = None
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

    def bench(self) -> Bench:
        """The raw files behind the table, and their steps. There must be a table."""
        from otr_core.columns import Table
        from pages.session.preparing import Bench

        if self._bench is None:
            self._bench = Bench.of({table_name(self.table_name) or "table": Table.of(self.table)})
        return self._bench

    def load_table(self, table: pd.DataFrame, name: str) -> None:
        """One that needs no steps."""
        self.settings.pop("prepare", None)
        self._show(table, keeps_settings=self._has_columns_of(table))
        self.table_name, self._bench = name, None

    def load_files(self, files: dict[str, Table], name: str) -> None:
        """The steps are done again, as far as these files allow."""
        from pages.session.preparing import Bench

        steps = (*self._bench.worked.steps, *self._bench.undone) if self._bench else ()
        bench = Bench.of(files, steps)
        self._use(bench, keeps_settings=self._has_columns_of(bench.worked.table.frame))
        self.table_name = name

    def has_files(self, files: dict[str, Table]) -> bool:
        return self._bench is not None and self._bench.files == files

    def use(self, bench: Bench) -> None:
        """After a change of steps, the settings stay unless a column that they name is gone."""
        others = {name: value for name, value in self.settings.items() if name != "prepare"}
        lost = set(self.bench().worked.table.frame) - set(bench.worked.table.frame)
        written = msgspec.json.encode(others)
        self._use(bench, not any(msgspec.json.encode(str(name)) in written for name in lost))

    def _use(self, bench: Bench, keeps_settings: bool) -> None:
        self._bench = bench
        self._show(bench.worked.table.frame, keeps_settings)
        self.settings = {name: value for name, value in self.settings.items() if name != "prepare"}
        if bench.worked.steps:
            self.settings["prepare"] = msgspec.to_builtins(bench.worked.steps)
        self.edition += 1

    def _has_columns_of(self, table: pd.DataFrame) -> bool:
        """Settings stay for a table with the same columns, such as a corrected export."""
        return self.table is not None and list(self.table.columns) == list(table.columns)

    def _show(self, table: pd.DataFrame, keeps_settings: bool) -> None:
        if not keeps_settings:
            self.settings, self.unanswered = {}, []
            self.edition += 1
        self.table = table
        self._forget_the_replaced()

    def load_settings(self, settings: dict[str, Any]) -> None:
        """Other steps make another table. If they cannot be done, nothing changes."""
        steps = as_steps(settings.get("prepare") or ())
        if steps != as_steps(self.settings.get("prepare") or ()):
            self._use(self.bench().with_steps(steps), keeps_settings=True)
        self.settings, self.unanswered = settings, []
        self.edition += 1

    def load_spec(self, spec: Spec) -> None:
        self.load_settings(msgspec.to_builtins(spec))

    def keep(self, result: Fit, table_name: str) -> None:
        self.result, self.result_name = result, table_name
        self.rule, self.rule_name, self.audited = result.rule, table_name, None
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
