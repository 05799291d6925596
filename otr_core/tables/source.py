"""The user's table as the settings say to read it."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label, Spec
from otr_core.columns import KINDS, Kind, Table, as_labels, as_numbers, infer_kind
from otr_core.columns.recoding import recoded
from otr_core.rules.encoder import Input
from otr_core.tables.wording import NO_WORDING, Wording


@dataclass(frozen=True, eq=False)
class Source:
    """Reads columns by name, for some rows only, with the user's recoding and corrected kinds."""

    table: Table
    rows: Ints
    kinds: dict[str, Kind]
    recode: dict[str, dict[str, Label | None]]
    wording: Wording = NO_WORDING
    _columns: dict[str, pd.Series] = field(default_factory=dict, init=False)
    _labels: dict[str, pd.Categorical] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, table: pd.DataFrame | Table, spec: Spec, rows: Ints | None = None) -> "Source":
        plain = cls(Table.of(table), np.arange(len(table)) if rows is None else rows, {}, {})
        allowed = {str(kind): kind for kind in KINDS}
        for name, kind in spec.kinds.items():
            if kind not in allowed:
                raise InputError(f"“{kind}” for “{name}” is not one of: {'; '.join(allowed)}.")
        kinds = {plain.name(name): allowed[kind] for name, kind in spec.kinds.items()}
        recode: dict[str, dict[str, Label | None]] = {}
        for name, changes in spec.recode.items():  # two spellings of a name add up
            recode.setdefault(plain.name(name), {}).update(changes)
        wording = Wording.of(plain.table, structs.asdict(spec))
        return replace(plain, kinds=kinds, recode=recode, wording=wording)

    def name(self, name: str) -> str:
        """The table's own spelling."""
        return self.table.name(name)

    def title(self, name: str) -> str:
        """What a reader is shown in place of the column's name."""
        return self.wording.title(self.name(name))

    def row(self, position: int | np.integer) -> str:
        """One of these rows, as the user would find it in the file."""
        return f"row {self.table.row_number(self.rows[position])}"

    def written(self, name: str) -> pd.Series:
        """Before recoding."""
        column = self.table.column(name)
        whole = len(self.rows) == len(column) and (np.diff(self.rows) > 0).all()
        return column if whole else column.iloc[self.rows]

    def column(self, name: str) -> pd.Series:
        if not (recode := self.recode.get(self.name(name))):
            return self.written(name)
        if name not in self._columns:
            self._columns[name] = recoded(self.written(name), recode, self.table.origin)
        return self._columns[name]

    def kind(self, name: str) -> Kind:
        return self.kinds.get(self.name(name)) or infer_kind(self.column(name), self.table.origin)

    def labels(self, name: str) -> pd.Categorical:
        if name not in self._labels:
            self._labels[name] = as_labels(self.column(name), self.stated(name))
        return self._labels[name]

    def stated(self, name: str) -> list[str]:
        """The values that the user has put in a column, or has confirmed."""
        changes = self.recode.get(self.name(name), {})
        return sorted({str(new) for new in changes.values() if new is not None})

    def blanks(self, name: str) -> Bools:
        column = self.column(name)
        return np.array(column.isna() if column.dtype.kind in "iuf" else self.labels(name).isna())

    def number_kind(self, name: str) -> Kind:
        kind = self.kinds.get(self.name(name), "number")
        return "number" if kind == "category" else kind

    def numbers(self, name: str) -> Floats:
        return as_numbers(self.column(name), self.number_kind(name), self.table.origin)

    def input(self, name: str, kind: Kind | None = None) -> tuple[Input, Floats]:
        """With every level, however rare: see `covariates.for_rule` before it is shared."""
        own = self.name(name)
        described, values = Input.learn(
            self.column(name), kind or self.kinds.get(own), self.table.origin, self.stated(name)
        )
        words = {"label": self.title(own), "value_labels": self._value_labels(described)}
        return structs.replace(described, recode=self.recode.get(own, {}), **words), values

    def _value_labels(self, column: Input) -> dict[str, str]:
        if column.name not in self.wording.value_labels:
            return {}
        written = list(column.levels or self.labels(column.name).categories)
        pairs = zip(written, self.wording.values(column.name, written), strict=True)
        return {value: text for value, text in pairs if text != value}
