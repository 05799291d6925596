"""Pieces of sentences."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int | None = None) -> str:
    shown = ", ".join(f"“{name}”" for name in names[:most])
    return f"{shown} and more" if most is not None and len(names) > most else shown


def rows_are(count: int | None) -> str:
    """None is a count that is withheld."""
    if count is None:
        return "Some rows are"
    return "1 row is" if count == 1 else f"{count:,} rows are"


def people(count: int | None) -> str:
    if count is None:
        return "a few people"
    return "1 person" if count == 1 else f"{count:,} people"


def at_stage(number: int | None) -> str:
    """None in a study with one decision."""
    return "" if number is None else f"At stage {number}: "


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
