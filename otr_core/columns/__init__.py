"""The one typing step: what the cells of a column mean, in past cases and in people to advise."""

from otr_core.columns.cells import row_number, row_numbers
from otr_core.columns.kinds import KINDS, Kind, as_numbers, describe_columns, infer_kind
from otr_core.columns.labels import as_labels, match_labels, yes_no
from otr_core.columns.names import find_column

__all__ = [
    "KINDS",
    "Kind",
    "as_labels",
    "as_numbers",
    "describe_columns",
    "find_column",
    "infer_kind",
    "match_labels",
    "row_number",
    "row_numbers",
    "yes_no",
]
