"""A table with its origin, so that cells are read and rows are numbered as in the user's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.columns.names import column_position
from otr_core.columns.origin import HAND_BUILT, Origin
from otr_core.findings import Finding

# The key in `DataFrame.attrs`. It holds one string, which pandas can copy cheaply and save.
ORIGIN = "otr_origin"


@dataclass(frozen=True, eq=False)
class Table:
    frame: pd.DataFrame
    origin: Origin
    places: pd.Index  # (rows,) each row's place among those that were read, from 0
    typed: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)  # text, by place

    @classmethod
    def read(
        cls, frame: pd.DataFrame, origin: Origin, typed: Mapping[str, pa.ChunkedArray]
    ) -> "Table":
        """A file's table. Its frame carries the origin, for those who take only the frame."""
        frame.attrs = {ORIGIN: msgspec.json.encode(origin).decode()}
        if origin.hidden_rows:  # so that `reset_index`, which gives a range, can be told
            frame.index = pd.Index(np.array(frame.index))
        return cls(frame, origin, frame.index, typed)

    @classmethod
    def of(cls, table: "pd.DataFrame | Table") -> "Table":
        """A frame that did not come from a file, or has lost its index, counts its rows from 1."""
        if isinstance(table, Table):
            return table
        if not isinstance(table, pd.DataFrame):
            raise InputError(f"A table must be a pandas DataFrame, not {type(table).__name__}.")
        if ORIGIN not in table.attrs:
            return cls(table, HAND_BUILT, pd.RangeIndex(len(table)))
        origin = msgspec.json.decode(table.attrs[ORIGIN], type=Origin)
        was_reset = bool(origin.hidden_rows) and isinstance(table.index, pd.RangeIndex)
        if table.index.dtype.kind == "i" and table.index.name is None and not was_reset:
            return cls(table, origin, table.index)
        unnumbered = msgspec.structs.replace(
            origin, skipped_rows=(), hidden_rows=(), hides_unknown_rows=bool(origin.hidden_rows)
        )
        return cls(table, unnumbered, pd.RangeIndex(len(table)))

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the reader did beyond reading cells."""
        return self.origin.findings

    def name(self, name: str) -> str:
        """The table's own spelling of a column's name."""
        return str(self.frame.columns[column_position(self.frame.columns, name, self.origin)])

    def column(self, name: str) -> pd.Series:
        """Indexed by place, so that any part of it can still name its rows."""
        column = self.frame.iloc[:, column_position(self.frame.columns, name, self.origin)]
        return column if column.index is self.places else column.set_axis(self.places)

    def take(self, positions: Ints) -> "Table":
        """Some of the rows, which keep their numbers."""
        return replace(self, frame=self.frame.iloc[positions], places=self.places[positions])

    def row_numbers(self, positions: Ints) -> Ints:
        """The rows at these positions as a spreadsheet numbers them in the user's file."""
        return self.origin.row_numbers(self.places[positions].to_numpy(np.int64))

    def row_number(self, position: int | np.integer) -> int:
        return int(self.row_numbers(np.array([position]))[0])

    def as_typed(self, keep_numbers: bool = False) -> pd.DataFrame:
        """The frame with the file's own text in place of what was read from it: 250.10, 1E5.

        With `keep_numbers`, a column stays one of numbers if they spell themselves as typed.
        """
        frame = self.frame.copy(deep=False)
        for name, cells in self.typed.items():
            cells = cells.take(self.places.to_numpy())
            if not (keep_numbers and _spells(frame[name], cells)):
                frame[name] = pd.array(cells, dtype="str")
        return frame


def _spells(column: pd.Series, cells: pa.ChunkedArray) -> bool:
    if column.dtype.kind not in "if":
        return False
    spelled = pa.array(column).cast(pa.string()).fill_null("")
    return bool(pc.all(pc.equal(spelled, cells.fill_null("")), min_count=0).as_py())


def find_column(table: pd.DataFrame | Table, name: str) -> pd.Series:
    return Table.of(table).column(name)
