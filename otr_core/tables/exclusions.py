"""Which rows take part, and why each of the others does not."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Bools
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.columns import as_labels
from otr_core.findings import Finding
from otr_core.findings.study import BlankRole, Filtered, LeftOut, TinyArm
from otr_core.rules.conditions import in_words
from otr_core.tables.outcome import is_recorded
from otr_core.tables.source import Source
from otr_core.tables.study import NOT_REACHED
from otr_core.tables.treatment import SMALLEST_ARM, quoted, read_arms, too_small


class Selection(NamedTuple):
    source: Source  # of the rows that stay
    excluded: pd.DataFrame
    dropped_arms: list[tuple[str, ...]]  # per stage
    findings: tuple[Finding, ...]


def select_rows(whole: Source, spec: Spec) -> Selection:
    source = whole
    reasons: list[LeftOut] = []
    reason_of = np.full(len(whole.rows), -1)

    def exclude(who: Bools, why: LeftOut) -> None:
        nonlocal source
        if who.all():
            raise InputError(f"No row is left to learn from: {why.reason}.")
        if who.any():
            reason_of[source.rows[who]] = len(reasons)
            reasons.append(structs.replace(why, count=int(who.sum())))
            source = replace(source, rows=source.rows[~who])

    for condition in spec.where:
        column, values = source.input(condition.column, keep_rare=True)
        met = column.meets(condition, values, blank_default=False)
        exclude(~met, Filtered(None, column.name, in_words([condition]), True))
    if spec.weight is not None:
        weight, name = source.numbers(spec.weight), source.name(spec.weight)
        if (weight < 0).any():
            raise InputError(
                f"The weight “{name}” is negative in {source.row((weight < 0).argmax())}."
            )
        exclude(~(weight > 0), BlankRole(None, "weight", (name,)))
    if spec.cluster is not None:
        blank = as_labels(source.column(spec.cluster)).codes < 0
        exclude(blank, BlankRole(None, "cluster", (source.name(spec.cluster),)))

    dropped_arms: list[tuple[str, ...]] = [() for _ in spec.decisions]
    remaining = 0
    while remaining != len(source.rows):  # dropping one stage's arm can starve another's
        remaining = len(source.rows)
        for index, decision in enumerate(spec.decisions):
            names, arms = quoted(decision.treatments), read_arms(source, decision.treatments)
            blank = arms.arm == NOT_REACHED
            if index == 0 and blank.any():
                exclude(blank, BlankRole(None, "treatment", decision.treatments))
                break
            small = too_small(arms, is_recorded(source, spec))
            if len(arms.labels) - len(small) < 2:
                raise InputError(_too_few_arms(names, arms.labels, small))
            if small:
                lost = tuple(arms.labels[arm] for arm in small)
                dropped_arms[index] += lost
                exclude(np.isin(arms.arm, list(small)), TinyArm(None, lost, SMALLEST_ARM))
                break

    rows = np.flatnonzero(reason_of >= 0)
    why = pd.array([left.reason for left in reasons], dtype=str).take(reason_of[rows])
    excluded = pd.DataFrame({"row": whole.table.row_numbers(rows), "reason": why})
    findings = (left for left in reasons if not isinstance(left, Filtered))
    return Selection(source, excluded, dropped_arms, tuple(findings))


def _too_few_arms(names: str, labels: tuple[str, ...], small: dict[int, int]) -> str:
    if len(labels) < 2:
        has = f"only one arm, {quoted(labels)}" if labels else "no arm"
        return f"The treatment {names} has {has}. At least two are needed to compare."
    sizes = ", ".join(f"“{labels[arm]}” has {size}" for arm, size in small.items())
    return f"{names} needs two arms with at least {SMALLEST_ARM} recorded outcomes each; {sizes}."
