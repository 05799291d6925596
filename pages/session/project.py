"""What one visitor has loaded, fitted and left running. Pages show it and send it changes."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import msgspec

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec, as_steps
from otr_core.basics.steps import table_name
from pages.session.job import Job, Progress
from pages.session.uploads import CASES, MORE_CASES, Upload

if TYPE_CHECKING:  # the first page must not wait for these
    import pandas as pd

    from otr_core.analysis.fit import Fit
    from otr_core.analysis.stored import StoredFit
    from otr_core.columns import Table
    from otr_core.rules.rule import Rule
    from pages.session.library import LibraryCopy
    from pages.session.preparing import Bench

Value = TypeVar("Value")


@dataclass(eq=False)
class Project:
    table: pd.DataFrame | None = None
    table_name: str = ""
    settings: dict[str, Any] = field(default_factory=dict)  # a Spec's fields, perhaps not yet all
    unanswered: list[str] = field(default_factory=list)  # what the form still has to be told
    edition: int = 0  # part of each form widget's key, so that loaded settings replace what it held
    result: Fit | None = None  # of the last fit that finished
    result_name: str = ""  # of the table that it was fitted on
    saved_results: StoredFit | None = None  # from a project file, until they become `result`
    rule: Rule | None = None  # the one in use: the last fitted, or one opened since
    rule_name: str = ""
    audited: str | None = None  # the column last chosen on the Groups page, for the report
    rule_source: LibraryCopy | None = None  # if it was opened from the library
    uploads: dict[str, Upload] = field(default_factory=dict)  # by the place that asked for it
    upload_sets: dict[str, dict[str, Upload]] = field(default_factory=dict)
    sources: dict[str, Upload] = field(default_factory=dict)  # the files behind `table`, by name
    choices: dict[str, Any] = field(default_factory=dict)  # the pages' own, outside the settings
    jobs: dict[str, Job] = field(default_factory=dict)
    _columns: frozenset[str] = frozenset()  # of the table that the settings were made for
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
        self._show(table, keeps_settings=self._settings_suit(table))
        self.table_name, self._bench, self.sources = name, None, {}

    def load_files(self, files: dict[str, Table], name: str) -> None:
        """The steps are done again, as far as these files allow."""
        from pages.session.preparing import Bench

        steps = (*self._bench.worked.steps, *self._bench.undone) if self._bench else ()
        bench = Bench.of(files, steps)
        self._use(bench, keeps_settings=self._settings_suit(bench.worked.table.frame))
        self.table_name = name

    def use_uploads(self) -> None:
        """Make the table of the Data page's files, if they are readable and have changed."""
        if (first := self.uploads.get(CASES)) is None or first.table is None:
            return
        given = {table_name(first.name): first, **self.upload_sets.get(MORE_CASES, {})}
        files = {name: file.table for name, file in given.items() if file.table is not None}
        if self._bench is None or self._bench.files != files:
            self.load_files(files, first.name)
            self.sources = {name: copy.copy(given[name]) for name in files}

    def upload_name(self, place: str) -> str:
        """Of the first file that was given there."""
        given = [self.uploads.get(place), *self.upload_sets.get(place, {}).values()]
        return next((upload.name for upload in given if upload), "")

    def forget_uploads(self) -> None:
        self.uploads.pop(CASES, None)
        self.upload_sets.pop(MORE_CASES, None)

    def remove_table(self) -> None:
        """The settings wait for the next one, which may be a corrected export."""
        self.forget_uploads()
        self.table, self.table_name, self._bench, self.sources = None, "", None, {}
        self._forget_the_replaced()

    def use(self, bench: Bench) -> None:
        """After a change of steps."""
        self._use(bench, self._settings_suit(bench.worked.table.frame))

    def _use(self, bench: Bench, keeps_settings: bool) -> None:
        self._bench = bench
        self._show(bench.worked.table.frame, keeps_settings)
        self.settings = {name: value for name, value in self.settings.items() if name != "prepare"}
        if bench.worked.steps:
            self.settings["prepare"] = msgspec.to_builtins(bench.worked.steps)
        self.edition += 1

    def _settings_suit(self, table: pd.DataFrame) -> bool:
        """They stay unless a column that they name is gone."""
        others = {name: value for name, value in self.settings.items() if name != "prepare"}
        written, lost = msgspec.json.encode(others), self._columns - set(map(str, table.columns))
        return self._columns != lost and not any(msgspec.json.encode(n) in written for n in lost)

    def _show(self, table: pd.DataFrame, keeps_settings: bool) -> None:
        if not keeps_settings:
            self.settings, self.unanswered = {}, []
            self.edition += 1
        self.table, self._columns = table, frozenset(map(str, table.columns))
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
        self.result, self.result_name, self.rule_source = result, table_name, None
        self.rule, self.rule_name, self.audited = result.rule, table_name, None
        self.saved_results = None
        self._forget_the_replaced()

    def start(self, name: str, work: Callable[[Progress], Any]) -> None:
        """Run `work(progress)` in a thread. It must make no Streamlit calls."""
        if not self.is_running(name):
            job = self.jobs[name] = Job()
            threading.Thread(target=job.run, args=[work], name=name, daemon=True).start()

    def is_running(self, name: str) -> bool:
        return name in self.jobs and not self.jobs[name].ended.is_set()

    def become(self, other: Project) -> None:
        """Drop everything, and hold what `other` holds."""
        self.cancel_work()
        vars(self).update(vars(other))

    def cancel_work(self) -> None:
        for job in list(self.jobs.values()):
            job.cancel.set()

    def remember(self, name: str, of: object, key: object, compute: Callable[[], Value]) -> Value:
        """`compute()`, kept under `name` for as long as `of` is the same object and `key` equal."""
        kept = self._remembered.get(name)
        if kept is None or kept[0] is not of or kept[1] != key:
            kept = self._remembered[name] = of, key, compute()
        return kept[2]

    def mark(self, name: str, of: object) -> str:
        """For a widget's key: it changes with `of`, and unlike its `id` never comes back."""
        return self.remember(f"mark of {name}", of, None, lambda: uuid4().hex)

    def _forget_the_replaced(self) -> None:
        """Frees the memory of earlier tables and results."""
        self._remembered = {
            name: kept
            for name, kept in self._remembered.copy().items()
            if kept[0] is self.table or kept[0] is self.result
        }
