"""Covariates of whole numbers that may be codes or IDs. Asked about only where that matters."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.spec import Spec
from otr_core.findings import Answer, Question
from otr_core.findings.doubts import OpenCodes, OpenCounter
from otr_core.rules.encoder import Input
from otr_core.tables.source import Source

MANY_VALUES = 8
SCATTERED = 10  # possible values for each one that occurs
SEVERAL_DOZEN = 40  # fewer rows than this can number themselves by chance
BEYOND_CHANCE = 5.0  # standard errors
CAPPED = 9.0  # so that a few real steps, such as a pension at 65, do not look like codes


def responses(arm: Ints, outcome: Floats) -> Floats:
    """(rows, arms + 1) what a covariate must explain in order to matter, standardized."""
    filled = np.where(np.isnan(outcome), np.nanmean(outcome), outcome)
    ranks = np.searchsorted(np.sort(filled), filled)  # one far value must not decide
    found = np.c_[ranks, one_hot(arm, int(arm.max()) + 1)]
    return (found - found.mean(0)) / np.maximum(found.std(0), 1e-12)


def numbers_the_rows(column: Input, values: Floats) -> bool:
    is_whole = column.kind == "number" and column.whole
    spans = is_whole and np.ptp(values) == len(values) - 1 >= SEVERAL_DOZEN
    return bool(spans and len(np.unique(values)) == len(values))


def counter_questions(
    spec: Spec, source: Source, name: str, values: Floats, found: Floats
) -> Iterator[Question]:
    """A row counter is no covariate, unless it is a rank or a time, which would show."""
    place = (values - values.mean()) / values.std()
    by_arm = found[:, :1] * found[:, 1:]
    explained = np.c_[found, by_arm / np.maximum(by_arm.std(0), 1e-12)]
    if np.abs(place @ explained).max() < (BEYOND_CHANCE - 1) * np.sqrt(len(place)):
        return

    def without(names: tuple[str, ...] | None) -> list[str] | None:
        return None if names is None else [n for n in names if source.name(n) != name]

    settings = {
        "covariates": without(spec.covariates),
        "rule_covariates": without(spec.rule_covariates),
    }
    stages = [structs.asdict(s) | {"covariates": without(s.covariates)} for s in spec.stages]
    answers = (
        Answer("An ID: leave it out", settings | {"stages": stages}, "remove it from `covariates`"),
        Answer("A measurement", {"kinds": {name: "number"}}),
    )
    yield Question(OpenCounter(name), answers)


def code_questions(
    column: Input, values: Floats, found: Floats, cluster: Ints
) -> Iterator[Question]:
    if not column.whole:
        return
    known = ~np.isnan(values)
    distinct, level, sizes = np.unique(values[known], return_inverse=True, return_counts=True)
    if not 3 <= len(distinct) <= known.sum() / 2:
        return
    jumps = _jumps(level, sizes, found[known], cluster[known])
    if len(distinct) >= MANY_VALUES:
        # Neighbouring jumps share a level, which doubles the variance of their mean square.
        excess = np.minimum(jumps**2, CAPPED).mean(0) - 1
        zigzags = excess > BEYOND_CHANCE * np.sqrt(4 / len(jumps))
    else:
        zigzags = np.abs(jumps).max(0) > BEYOND_CHANCE
    # Values that lie close together are told apart well enough, unless they confound.
    steps = np.diff(distinct).astype(np.int64)
    is_scattered = len(distinct) >= MANY_VALUES and steps.mean() > SCATTERED * np.gcd.reduce(steps)
    if (zigzags[0] and zigzags[1:].any()) or (is_scattered and zigzags.any()):
        answers = (
            Answer("Codes for categories", {"kinds": {column.name: "category"}}),
            Answer("Amounts", {"kinds": {column.name: "number"}}),
        )
        yield Question(OpenCodes(column.name, len(distinct)), answers)


def _jumps(level: Ints, sizes: Ints, found: Floats, cluster: Ints) -> Floats:
    """(levels − 2, responses) how far each level's mean lies outside its neighbours', in errors.

    It is 0 along any rising or falling curve, however steep.
    """
    means = np.column_stack([np.bincount(level, column) for column in found.T]) / sizes[:, None]
    independent = sizes
    if len(np.unique(cluster)) < len(cluster):
        independent = np.bincount(np.unique(cluster * len(sizes) + level) % len(sizes))
    before, own, after = means[:-2], means[1:-1], means[2:]
    turns = (own - before) * (own - after) > 0
    variance = 1 / independent[1:-1] + (1 / independent[:-2] + 1 / independent[2:]) / 4
    within = np.maximum(((found - means[level]) ** 2).sum(0) / (len(level) - len(sizes)), 0.1)
    return turns * (own - (before + after) / 2) / np.sqrt(variance[:, None] * within)
