"""A step's columns as its tables spell them, so that later steps and the rule agree on names."""

from typing import Any, TypeVar

from msgspec import Struct, structs

from otr_core.basics.steps import Step
from otr_core.columns import Table

Part = TypeVar("Part", bound=Struct)

OF_OWN_TABLE = ("on", "decision", "person", "period", "start", "end", "dates", "last_seen")
OF_OTHER_TABLE = ("column", "each", "other_on")  # which is its own, for a step on one table
CONDITIONS = ("when", "where", "unless")


def respelled(step: Step, table: Table, other: Table) -> Step:
    return _respelled(step, table, other)


def _respelled(part: Part, table: Table, other: Table) -> Part:
    changes: dict[str, Any] = {}
    for field, value in structs.asdict(part).items():
        if not value:
            continue
        if field in OF_OWN_TABLE:
            changes[field] = _names(value, table)
        elif field in OF_OTHER_TABLE or (field == "order" and isinstance(value, str)):
            changes[field] = _names(value, other)
        elif field in ("columns", "values", "names", *CONDITIONS):
            if isinstance(value, dict):
                changes[field] = {other.name(name): new for name, new in value.items()}
            elif isinstance(value[0], Struct):
                changes[field] = tuple(_respelled(inner, table, other) for inner in value)
            elif field == "columns":
                changes[field] = _names(value, other)
    return structs.replace(part, **changes)


def _names(value: str | tuple[str, ...], table: Table) -> str | tuple[str, ...]:
    return table.name(value) if isinstance(value, str) else tuple(map(table.name, value))
