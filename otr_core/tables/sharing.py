"""What of a study's settings and columns may go into a file that others will read."""

import re
from itertools import compress

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Ints
from otr_core.basics.spec import Condition, Label, Spec
from otr_core.columns import as_labels, match_labels
from otr_core.columns.labels import NO_ANSWER
from otr_core.findings import LEAST_COUNT
from otr_core.rules.encoder import COMPARISONS
from otr_core.tables.questions.numbers import CODE
from otr_core.tables.source import Source

ROUND_NUMBER = re.compile(r"-?[0.]*(\d\.?){1,3}0*(\.0)?|\d{4}-\d\d-\d\d|(19|20)\d\d")


def holders(labels: pd.Categorical, values: list[str]) -> Ints:
    """How many rows hold each value."""
    counts = np.bincount(labels.codes + 1, minlength=len(labels.categories) + 1)[1:]
    return np.append(counts, 0)[match_labels(values, list(labels.categories))]


def shareable_condition(condition: Condition, whole: Source) -> Condition | None:
    """A row filter without its rare values. None if all are, or for a cut as exact as an ID."""
    values = [str(value) for value in condition.values]
    if condition.test in COMPARISONS:
        return condition if ROUND_NUMBER.fullmatch(values[0]) else None
    common = holders(whole.labels(condition.column), values) >= LEAST_COUNT
    if common.all():
        return condition
    kept = tuple(compress(condition.values, common))
    return structs.replace(condition, value=kept) if kept else None


def shareable_recode(source: Source, name: str) -> dict[str, Label | None]:
    """Without the values that only a few people hold, unless they are usual codes."""
    recode = source.recode.get(source.name(name), {})
    if not recode:
        return {}
    held = holders(as_labels(source.written(name), list(recode)), list(recode))
    return {
        old: new
        for (old, new), count in zip(recode.items(), held, strict=True)
        if not 0 < count < LEAST_COUNT
        or len(old) <= 2
        or CODE.fullmatch(old)
        or NO_ANSWER.fullmatch(old)
    }


def shareable_spec(source: Source, spec: Spec) -> Spec:
    """`source` has all of the table's rows."""
    recode = {name: shareable_recode(source, name) for name in spec.recode}
    return structs.replace(
        spec,
        where=tuple(filter(None, (shareable_condition(c, source) for c in spec.where))),
        recode={name: changes for name, changes in recode.items() if changes},
    )
