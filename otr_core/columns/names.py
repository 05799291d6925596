"""Finding a column by its name."""

import difflib
import unicodedata

import pandas as pd

from otr_core.basics.errors import InputError
from otr_core.columns.cells import INVISIBLE, SHEET, cell_text, quoted

IGNORED = str.maketrans("", "", "_" + INVISIBLE)


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().translate(IGNORED).split())


def find_column(table: pd.DataFrame, name: str) -> pd.Series:
    """The column of exactly this name, or else the one that differs only in case and spaces."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"A table must be a pandas DataFrame, not {type(table).__name__}.")
    name = cell_text(name)
    if table.columns.dtype == "str" and table.columns.is_unique and name in table.columns:
        return table[name]
    names = [cell_text(own) for own in table.columns]
    found = [position for position, own in enumerate(names) if own == name]
    if not found:
        wanted = _folded(name)
        found = [position for position, own in enumerate(names) if _folded(own) == wanted]
    if len(found) == 1:
        return table.iloc[:, found[0]]
    if found:
        candidates = ", ".join(quoted(names[position]) for position in found[:5])
        raise InputError(f"More than one column could be {quoted(name)}: {candidates}. Rename one.")
    close = difflib.get_close_matches(name[:100], [own[:100] for own in names], n=3, cutoff=0.7)
    hint = f" Similar names: {', '.join(map(quoted, close))}." if close else ""
    if SHEET in table.attrs:
        hint += f" The sheet that was read is {quoted(table.attrs[SHEET])}; there are others."
    raise InputError(f"The table has no column {quoted(name)}.{hint}")
