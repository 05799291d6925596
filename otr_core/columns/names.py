"""Finding a column by its name."""

import difflib
import re
import unicodedata

import pandas as pd

from otr_core.basics.errors import InputError
from otr_core.columns.cells import INVISIBLE, cell_text, quoted
from otr_core.columns.origin import Origin

IGNORED = str.maketrans("", "", "_" + INVISIBLE)


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().translate(IGNORED).split())


def numbered(name: str, number: int) -> str:
    """The name of one of several columns that share theirs."""
    return f"{name} ({number})"


def column_position(columns: pd.Index, name: str, origin: Origin) -> int:
    """The column of exactly this name, or else the one that differs only in case and spaces."""
    name = cell_text(name)
    if columns.dtype == "str" and columns.is_unique and name in columns:
        return int(columns.get_indexer(pd.Index([name]))[0])
    names = [cell_text(own) for own in columns]
    found = [position for position, own in enumerate(names) if own == name]
    if not found:
        wanted = _folded(name)
        found = [position for position, own in enumerate(names) if _folded(own) == wanted]
        found = found or [
            position
            for position, own in enumerate(names)
            if own in origin.other_names and _folded(origin.other_names[own]) == wanted
        ]
        sharing = [own for own in names if _folded(re.sub(r" \(\d+\)$", "", own)) == wanted]
        if not found and len(sharing) > 1:
            raise InputError(
                f"The header has a duplicate: {len(sharing)} columns are named {quoted(name)}. "
                f"Say which is meant, from the left: {', '.join(map(quoted, sharing[:5]))}."
            )
    if len(found) == 1:
        return found[0]
    if found:
        candidates = ", ".join(quoted(names[position]) for position in found[:5])
        raise InputError(f"More than one column could be {quoted(name)}: {candidates}. Rename one.")
    close = difflib.get_close_matches(name[:100], [own[:100] for own in names], n=3, cutoff=0.7)
    hint = f" Similar names: {', '.join(map(quoted, close))}." if close else ""
    if origin.sheet is not None:
        hint += f" The sheet that was read is {quoted(origin.sheet)}; there are others."
    raise InputError(f"The table has no column {quoted(name)}.{hint}")
