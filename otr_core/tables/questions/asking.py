"""The parts of which questions are made."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools
from otr_core.basics.spec import Label
from otr_core.columns import as_labels, match_labels
from otr_core.columns.recoding import BLANK
from otr_core.findings import Answer, OpenQuestions, Question
from otr_core.findings.doubts import Where
from otr_core.tables.source import Source

MOST_ARMS_LISTED = 6


def ask(questions: Iterable[Question]) -> None:
    if found := list(questions):
        raise OpenQuestions(found)


def where(source: Source, who: Bools, treatment: str | None = None) -> Where:
    by_arm: dict[str, int] = {}
    if treatment is not None:
        arms = pd.Series(source.labels(treatment)[who]).value_counts(sort=False)
        by_arm = arms.to_dict() if len(arms) <= MOST_ARMS_LISTED else {}
    first = source.table.row_number(source.rows[who.argmax()])
    return Where(int(who.sum()), first, by_arm)


@dataclass(frozen=True)
class Recoding:
    """One column's entry in `recode`: what it already answers, and the answers it can take."""

    source: Source
    name: str

    @property
    def given(self) -> dict[str, Label | None]:
        return self.source.recode.get(self.name, {})

    def states(self, values: Iterable[str]) -> Bools:
        """Which of these values, as they stand after recoding, the user has given a meaning."""
        return np.array(match_labels(list(values), self.source.stated(self.name)) >= 0)

    def becomes(self, label: str, changes: dict[str, Label | None]) -> Answer:
        return Answer(label, {"recode": {self.name: changes}})

    def missing(self, value: str, label: str = "It is missing") -> Answer:
        return self.becomes(label, {value: None})

    def open_blanks(self) -> Bools:
        """The rows that are blank in the file, unless the user has said what a blank means."""
        if BLANK in self.given:
            return np.zeros(len(self.source.rows), bool)
        if not self.given:
            return self.source.blanks(self.name)
        written = self.source.written(self.name)
        return np.array(as_labels(written, list(self.given)).codes < 0)
