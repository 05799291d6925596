"""How a table will be read, for the user's eyes before any fit. It holds people's own values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.spec import Spec
from otr_core.columns import yes_no
from otr_core.columns.cells import Cells, cell_text, matches
from otr_core.columns.numbers import BOUND
from otr_core.columns.recoding import BLANK, recoded
from otr_core.findings import Finding
from otr_core.steps.running import Tables
from otr_core.tables.mapping import build_study
from otr_core.tables.outcome import competing_levels, event_levels
from otr_core.tables.source import Source
from otr_core.tables.study import Study

MOST_LISTED = 16  # numbers; more are shown as one range
SHOWN_BLANK = "(blank)"


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    study: Study

    def __repr__(self) -> str:
        return f"Review({len(self.study):,} of {len(self.study.table):,} rows)"

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.study.findings

    @property
    def rows(self) -> pd.DataFrame:
        """Every row that is left out, with its reason."""
        return self.study.excluded

    @cached_property
    def _source(self) -> Source:
        return self.study.source

    @cached_property
    def arms(self) -> pd.DataFrame:
        """Per arm of the first decision: its people, and their plain mean outcome or events."""
        study, outcome = self.study, self.study.outcome
        sizes, arm = study.arm_sizes(), study.stages[0].arm
        if outcome.event is not None:
            return sizes
        values = pd.Series(outcome.scale.outcomes(outcome.values))
        name = "share" if outcome.scale.kind == "probability" else "mean"
        return sizes.assign(**{name: values.groupby(arm).mean().to_numpy()})

    @cached_property
    def values(self) -> pd.DataFrame:
        """Each value of a treatment, outcome or event column: its role, and its rows by arm."""
        spec, stage = self.study.spec, self.study.stages[0]
        names = [name for each in spec.decisions for name in each.treatments]
        names = list(map(self._source.name, filter(None, [*names, spec.outcome, spec.event])))
        parts = []
        for name in names:
            written, roles = self._written(name), self._roles(name)
            listed = pd.DataFrame({"value": written, "role": roles, "arm": stage.arm})
            counts = listed.groupby(["role", "value", "arm"], observed=True).size()
            counts = counts.unstack(fill_value=0)
            counts = counts.reindex(columns=range(len(stage.arms)), fill_value=0)
            parts.append(counts.set_axis([f"on {arm}" for arm in stage.arms], axis=1))
        found = pd.concat(parts, keys=names, names=["column"]).reset_index()
        found = found.astype({"value": "str", "role": "str"})
        return found[["column", "value", "role", *found.columns[3:]]]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every spelling in a used column that is not taken as it stands, and why."""
        study, spec, source = self.study, self.study.spec, self._source
        labelled = [name for stage in spec.decisions for name in stage.treatments]
        labelled += filter(None, [spec.event, spec.cluster])
        amounts = list(filter(None, [spec.weight]))
        (labelled if self._is_marker(source.name(spec.outcome)) else amounts).append(spec.outcome)
        rows: list[tuple[Any, ...]] = []
        for name in map(source.name, labelled):
            rows += self._changes(name, True, np.zeros(len(study)))
        for name in map(source.name, amounts):
            rows += self._changes(name, False, source.numbers(name))
        for stage in study.stages:
            for column, values in zip(stage.encoder.inputs, stage.x.T, strict=True):
                rows += self._changes(column.name, column.is_category, values)
        columns = ["column", "written", "read_as", "reason", "rows", "first_row"]
        return pd.DataFrame(rows, columns=columns).drop_duplicates(columns[:2], ignore_index=True)

    def _is_marker(self, name: str) -> bool:
        spec, source = self.study.spec, self._source
        if spec.event is not None:
            return name == source.name(spec.event)
        is_labelled = spec.event_value is not None or source.kind(name) == "category"
        return name == source.name(spec.outcome) and is_labelled

    def _is_amount(self, name: str) -> bool:
        return name == self._source.name(self.study.spec.outcome) and not self._is_marker(name)

    def _written(self, name: str) -> pd.Categorical:
        """(rows,) each cell's text. The many numbers of an amount stand as their range."""
        column = self._source.written(name)
        rest = np.zeros(len(column), bool)
        if self._is_amount(name):
            values = self._source.numbers(name)
            rest = ~np.isnan(values) & np.array(column.notna())
            if len(np.unique(values[rest])) <= MOST_LISTED:
                rest[:] = False
        cells = Cells.of(column[~rest])
        texts, places = [*cells.text.to_pylist(), SHOWN_BLANK], np.full(len(column), -1)
        places[~rest] = cells.codes
        if rest.any():
            texts.insert(-1, f"{cell_text(values[rest].min())} to {cell_text(values[rest].max())}")
            places[rest] = -2
        return _pick(texts, places)

    def _roles(self, name: str) -> pd.Categorical:
        source, spec = self._source, self.study.spec
        if self._is_amount(name):
            role = "a time" if spec.event is not None else "an amount"
            if spec.event is None and self.study.outcome.scale.kind == "probability":
                return _pick(["no", "yes", "missing"], source.numbers(name))
            return _pick([role, "missing"], 0 * source.numbers(name))
        labels = source.labels(name)
        if self._is_marker(name):
            is_event = event_levels(list(labels.categories), name, spec)
            assert is_event is not None
            absent = "no event" if spec.event is None else "no event until last seen"
            code = is_event + 2 * competing_levels(list(labels.categories), name, spec)
            meanings = [absent, "the event", "rules the event out", "missing"]
            return _pick(meanings, np.append(code, np.nan)[labels.codes])
        arms = source.wording.values(name, list(labels.categories))
        roles, answers = [f"got {arm}" for arm in arms], list(map(yes_no, labels.categories))
        combined = [each.treatments for each in spec.decisions if len(each.treatments) > 1]
        if name in map(source.name, chain(*combined)) and None not in answers:
            program = source.wording.label(name)
            roles = [f"{'got' if answer else 'did not get'} {program}" for answer in answers]
        return _pick([*roles, "did not reach the decision"], labels.codes)

    def _changes(self, name: str, is_label: bool, values: Floats) -> Iterator[tuple[Any, ...]]:
        """`values` are the column as the study holds it."""
        source, recode = self._source, self._source.recode.get(name, {})
        if source.table.column(name).dtype.kind in "iufMm" and not (recode or is_label):
            return
        column, unnamed = source.written(name), np.isnan(values)
        cells = Cells.of(column)
        codes, first, counts = np.unique(cells.codes, return_index=True, return_counts=True)
        written = np.array([*cells.text.to_pylist(), BLANK], object)[codes]
        if is_label:
            labels = source.labels(name)
            read = np.array([*labels.categories, BLANK], object)[labels.codes[first]]
            changed = (read != written) | (unnamed[first] & (read != BLANK))
        else:
            read = np.array([_number_text(value) for value in values[first]], object)
            changed = (read == BLANK) & (written != BLANK)
        is_bound = np.append(matches(cells.text, BOUND), False)[codes] & (not is_label)
        marks = dict.fromkeys(recode, "\0replaced")
        replaced = np.array(recoded(column, marks).iloc[first].astype("str") == "\0replaced")
        for at in np.flatnonzero(changed | is_bound | replaced):
            if replaced[at]:
                reason = "replaced, as the settings say"
            elif is_bound[at]:
                reason = "a bound counts as its number"
            elif read[at] == BLANK:
                reason = "a usual way to write a blank"
            elif unnamed[first[at]]:
                reason = "too rare for the rule to name"
            else:
                reason = "another spelling of the same label"
            row = source.table.row_number(source.rows[first[at]])
            shown = (text or SHOWN_BLANK for text in (written[at], read[at]))
            yield name, *shown, reason, int(counts[at]), row


def review(table: Tables, **settings: Any) -> Review:
    """How `fit` would read the table with these settings. It raises the same questions."""
    return Review(build_study(table, Spec.build(**settings)))


def _pick(texts: list[str], index: Floats | Ints) -> pd.Categorical:
    """The last text is for NaN. A string for every row would be slow to count."""
    return pd.Categorical(texts)[np.nan_to_num(index, nan=-1).astype(np.int64)]


def _number_text(value: float) -> str:
    return BLANK if np.isnan(value) else cell_text(value)
