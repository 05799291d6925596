"""The user's table as the settings say to read it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label, Spec
from otr_core.columns import KINDS, Kind, Table, as_numbers, infer_kind
from otr_core.rules.encoder import Input, recoded


@dataclass(frozen=True, eq=False)
class Source:
    """Reads columns by name, for some rows only, with the user's recoding and corrected kinds."""

    table: Table
    rows: Ints
    kinds: dict[str, Kind]
    recode: dict[str, dict[str, Label | None]]

    @classmethod
    def of(cls, table: pd.DataFrame | Table, spec: Spec, rows: Ints | None = None) -> "Source":
        plain = cls(Table.of(table), np.arange(len(table)) if rows is None else rows, {}, {})
        allowed = {str(kind): kind for kind in KINDS}
        for name, kind in spec.kinds.items():
            if kind not in allowed:
                raise InputError(f"“{kind}” for “{name}” is not one of: {'; '.join(allowed)}.")
        kinds = {plain.name(name): allowed[kind] for name, kind in spec.kinds.items()}
        recode = {plain.name(name): values for name, values in spec.recode.items()}
        return replace(plain, kinds=kinds, recode=recode)

    def name(self, name: str) -> str:
        """The table's own spelling."""
        return self.table.name(name)

    def row(self, position: int | np.integer) -> str:
        """One of these rows, as the user would find it in the file."""
        return f"row {self.table.row_number(self.rows[position])}"

    def column(self, name: str) -> pd.Series:
        column = self.table.column(name)
        whole = len(self.rows) == len(column) and (np.diff(self.rows) > 0).all()
        column = column if whole else column.iloc[self.rows]
        return recoded(column, self.recode.get(str(column.name), {}))

    def kind(self, name: str) -> Kind:
        return self.kinds.get(self.name(name)) or infer_kind(self.column(name), self.table.origin)

    def numbers(self, name: str) -> Floats:
        kind = self.kinds.get(self.name(name), "number")
        kind = "number" if kind == "category" else kind
        return as_numbers(self.column(name), kind, self.table.origin)

    def input(
        self, name: str, kind: Kind | None = None, keep_rare: bool = False
    ) -> tuple[Input, Floats]:
        own = self.name(name)
        described, values = Input.learn(
            self.column(name), kind or self.kinds.get(own), keep_rare, self.table.origin
        )
        return structs.replace(described, recode=self.recode.get(own, {})), values
