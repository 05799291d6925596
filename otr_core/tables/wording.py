"""What the user calls the columns and their values. None of it reaches an estimate."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from otr_core.columns import Table, match_labels
from otr_core.steps.cells import holds

Said = TypeVar("Said")


@dataclass(frozen=True, eq=False)
class Wording:
    """Columns are named as the table spells them."""

    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    value_labels: dict[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def stated(cls, table: Table, settings: Mapping[str, Any]) -> "Wording":
        """`settings` are a Spec's fields, perhaps not yet all."""
        return cls(*(_by_column(table, settings.get(each.name, {})) for each in fields(cls)))

    @classmethod
    def of(cls, table: Table, settings: Mapping[str, Any]) -> "Wording":
        """Ready to show."""
        stated = cls.stated(table, settings)
        return cls(
            _told_apart(_filled(stated.labels), map(str, table.frame.columns)),
            _filled(stated.units),
            {name: _told_apart(_filled(own), own) for name, own in stated.value_labels.items()},
        )

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def title(self, name: str) -> str:
        """Such as "Weight (kg)"."""
        return self.label(name) + (f" ({self.units[name]})" if name in self.units else "")

    def values(self, name: str, written: Sequence[str]) -> list[str]:
        """What each of a column's distinct values is called."""
        called, given = list(written), self.value_labels.get(name)
        if given and called:
            for at, text in zip(match_labels(list(given), written), given.values(), strict=True):
                if at >= 0:
                    called[at] = text
        return called


NO_WORDING = Wording()


def _filled(texts: Mapping[str, str]) -> dict[str, str]:
    return {key: " ".join(text.split()) for key, text in texts.items() if text.strip()}


def _told_apart(labels: dict[str, str], names: Iterable[str]) -> dict[str, str]:
    """A label that two share, or that is another's name, gains the name that it stands for."""
    uses = Counter(labels.get(name, name) for name in names)
    return {name: f"{text} [{name}]" if uses[text] > 1 else text for name, text in labels.items()}


def _by_column(table: Table, given: Mapping[str, Said]) -> dict[str, Said]:
    """New cases need not have every column that was once labelled."""
    return {table.name(name): said for name, said in given.items() if holds(table, name)}
