"""The user's replacements of values, made alike in past cases and in people to advise."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label
from otr_core.columns.kinds import numbers_or_faults
from otr_core.columns.labels import as_labels, case_twins, match_labels
from otr_core.columns.origin import HAND_BUILT, Origin

BLANK = ""  # as a key, it stands for every blank cell
# With either decimal mark. 007 and +1 are labels.
NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d+)?")
THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def recoded(
    column: pd.Series,
    recode: Mapping[str, Label | None],
    origin: Origin = HAND_BUILT,
    known: Sequence[str] = (),
) -> pd.Series:
    """The column with some of its values replaced; None makes a value blank.

    `known` are the levels seen in training.
    """
    if not recode:
        return column
    keys, is_numeric = [key for key in recode if key != BLANK], column.dtype.kind in "iuf"
    numbers = {key: _number(new, origin) for key, new in recode.items()}
    stays_numeric = is_numeric and all(numbers[k] is not None or recode[k] is None for k in recode)
    if stays_numeric and all(NUMBER.fullmatch(key) and "," not in key for key in keys):
        return _with_numbers(column, numbers)
    labels = as_labels(column, known=[*keys, *known])
    names = list(labels.categories)
    found = match_labels(names, keys)
    if not is_numeric:  # beside "aa", "AA" is not another spelling of it
        found[case_twins([*names, *known])[: len(names)] & ~np.isin(names, keys)] = -1
    if stays_numeric:  # as text, 1.234 would be read anew, and by the file's decimal mark
        matched = {names[at]: numbers[keys[found[at]]] for at in np.flatnonzero(found >= 0)}
        return _with_numbers(column, matched | {BLANK: numbers.get(BLANK)})

    def written(key: str) -> str | None:
        new, number = recode.get(key), numbers.get(key)
        if number is None or not number % 1 or new in names:
            return None if new is None else str(new)
        has_commas = origin.decimal_mark == "," and not is_numeric
        return str(number).replace(".", ",") if has_commas else str(number)

    texts = [name if at < 0 else written(keys[at]) for name, at in zip(names, found, strict=True)]
    cells = pd.array([*texts, written(BLANK)], dtype=str)
    return pd.Series(cells[labels.codes], column.index, name=column.name)


def _with_numbers(column: pd.Series, numbers: Mapping[str, float | None]) -> pd.Series:
    old = numbers_or_faults(column, "number", HAND_BUILT)[0]
    old = np.where(np.isinf(stored := column.to_numpy(np.float64, na_value=np.nan)), stored, old)
    new = old.copy()
    for key, number in numbers.items():
        new[np.isnan(old) if key == BLANK else old == float(key)] = number
    return pd.Series(new, column.index, name=column.name)


def _number(label: Label | None, origin: Origin) -> float | None:
    if not isinstance(label, str):
        return None if label is None else float(label)
    if THOUSANDS.fullmatch(label) and origin.decimal_mark != ",":
        raise InputError(f"“{label}” in `recode` can be read two ways. Write it without a comma.")
    return float(label.replace(",", ".")) if NUMBER.fullmatch(label) else None
