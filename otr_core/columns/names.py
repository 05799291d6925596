"""Finding a column by its name."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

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


def rejoined(parts: Sequence[str], columns: pd.Index) -> list[str]:
    """A list that was split at every comma, with names such as "Age, in years" whole again."""
    known = {_folded(cell_text(name)): cell_text(name) for name in columns}
    longest = 1 + max((name.count(",") for name in known), default=0)
    names: list[str] = []
    start = 0
    while start < len(parts):
        ends = range(min(start + longest, len(parts)), start + 1, -1)
        end = next((end for end in ends if _folded(",".join(parts[start:end])) in known), start + 1)
        if all(_folded(part) in known for part in parts[start:end]) or end == start + 1:
            names += parts[start:end]
        else:
            names.append(known[_folded(",".join(parts[start:end]))])
        start = end
    return names


def column_position(columns: pd.Index, name: str, origin: Origin) -> int:
    """The column of exactly this name, or else the one that differs only in case and spaces."""
    name = cell_text(name)
    if columns.dtype == "str" and columns.is_unique and name in columns:
        return int(columns.get_loc(name))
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
