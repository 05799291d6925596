"""Recognizes a table's people as those that a rule was learned from, without keeping any record.

Each record votes +1 or −1 in one of a few boxes, by its hash, and only each box's majority is kept.
One record agrees with its box barely more often than a coin would; many together are unmistakable.
"""

import numpy as np
import pandas as pd
from msgspec import Struct

from otr_core.basics.arrays import Ints
from otr_core.rules.checks import require

RECORDS_PER_BOX = 8
FEWEST_BOXES = 64  # unless that would leave under two records in each
MOST_BOXES = 4096
CLEAR = 3.5  # standard errors
NOTABLE_SHARE = 0.05
MOST_REPEATED = 0.3  # beyond this, different people too often have the same record


class Sketch(Struct, frozen=True, eq=False):
    labels: tuple[str, ...]  # the columns that a record is made of, read as labels
    numbers: tuple[str, ...]  # and as numbers
    majority: Ints  # (boxes,) +1 or −1
    agreement: float  # the mean vote of its own records, times their box's majority
    repeated: float  # the share of people whose record another one had too

    @classmethod
    def of(cls, labels: pd.DataFrame, numbers: pd.DataFrame) -> "Sketch | None":
        """None where records are too coarse to tell people apart."""
        records, counts = np.unique(_hashes(labels, numbers), return_counts=True)
        if (repeated := counts[counts > 1].sum() / counts.sum()) > MOST_REPEATED:
            return None
        fewest = max(min(FEWEST_BOXES, len(records) // 2), 1)
        boxes = int(np.clip(len(records) // RECORDS_PER_BOX, fewest, MOST_BOXES))
        box, vote = _votes(records, boxes)
        majority = np.where(np.bincount(box, vote, boxes) < 0, -1, 1)
        agreement = max(round(float(np.mean(vote * majority[box])), 2), 0.01)
        return cls(tuple(labels), tuple(numbers), majority, agreement, round(float(repeated), 2))

    def share_seen(self, labels: pd.DataFrame, numbers: pd.DataFrame) -> float:
        """Of these records, about the share that it was made from; 0 unless that is clear."""
        records = np.unique(_hashes(labels, numbers))
        box, vote = _votes(records, len(self.majority))
        share = float(np.mean(vote * self.majority[box])) / self.agreement
        error = 1 / (self.agreement * np.sqrt(len(records)))
        # A stranger matches someone about as often as its own people matched each other.
        clear = share - self.repeated > max(CLEAR * error, NOTABLE_SHARE + self.repeated)
        return min(share, 1.0) if clear else 0.0

    def can_tell(self, people: int) -> bool:
        """Whether it would nearly always notice if all of so many people were its own."""
        return bool((1 - self.repeated) * self.agreement * np.sqrt(people) > CLEAR + 1.5)

    def check(self) -> None:
        require(self.majority.ndim == 1 and self.majority.size, "the sketch has no boxes")
        require(self.agreement > 0 and (self.labels or self.numbers), "the sketch is empty")


def _hashes(labels: pd.DataFrame, numbers: pd.DataFrame) -> np.ndarray:
    # Single precision, so that a trip through a file changes nothing.
    rounded = numbers.astype(np.float32).fillna(np.inf) + np.float32(0)
    parts = pd.concat([labels, rounded], axis=1)
    return pd.util.hash_pandas_object(parts, index=False).to_numpy()


def _votes(records: np.ndarray, boxes: int) -> tuple[Ints, Ints]:
    upper = (records >> np.uint64(24)).astype(np.int64)
    return (upper >> 1) % boxes, 2 * (upper & 1) - 1
