"""The one typing step: what the cells of a column mean, in past cases and in people to advise."""

from otr_core.columns.kinds import (
    KINDS,
    Kind,
    as_learned,
    as_numbers,
    certain_kind,
    describe_columns,
    infer_kind,
    numbers_or_faults,
)
from otr_core.columns.labels import as_labels, match_labels, yes_no
from otr_core.columns.origin import HAND_BUILT, Origin
from otr_core.columns.table import Table, find_column

__all__ = [
    "HAND_BUILT",
    "KINDS",
    "Kind",
    "Origin",
    "Table",
    "as_labels",
    "as_learned",
    "as_numbers",
    "certain_kind",
    "describe_columns",
    "find_column",
    "infer_kind",
    "match_labels",
    "numbers_or_faults",
    "yes_no",
]
