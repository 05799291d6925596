"""Mistakes in the mapping that the data can show, caught before any fit.

One that would make the answer wrong is refused. One that only might is a finding.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.errors import InputError
from otr_core.findings import Finding
from otr_core.findings import study as found
from otr_core.rules.basis import Basis
from otr_core.rules.encoder import Input
from otr_core.tables.outcome import is_recorded
from otr_core.tables.source import Source
from otr_core.tables.study import Stage, Study

ROWS_TO_INSPECT = 50_000  # enough to show any of these mistakes
SMALL_ARM = 30
FEW_CLUSTERS = 30


def in_study(study: Study, source: Source) -> Iterator[Finding]:
    yield from _sizes(study)
    if study.spec.event is not None and (unknown := int((~is_recorded(source, study.spec)).sum())):
        yield found.UnknownFollowUp(source.name(study.spec.outcome), unknown)
    seen: set[str] = set()
    sample = study.take(slice(None, None, max(len(study) // ROWS_TO_INSPECT, 1)))
    for stage, decision in zip(sample.stages, study.spec.decisions, strict=True):
        for column, values in zip(stage.encoder.inputs, stage.features.values.T, strict=False):
            if column.name not in seen:
                yield from _few_amounts(source, column)
                yield from _repeats_outcome(column, values, sample.outcome.values)
                yield from _follows_arm(column, values[stage.reached], stage)
        seen |= {*stage.encoder.names[: stage.covariates], *map(source.name, decision.treatments)}
        if stage.randomized:
            yield from _imbalance(sample, stage)


def _sizes(study: Study) -> Iterator[Finding]:
    for number, stage in enumerate(study.stages, 1):
        sizes = study.arm_sizes(number)
        if len(small := sizes.people[sizes.people < SMALL_ARM]):
            yield found.SmallArms(stage.treatment, tuple(small.index), SMALL_ARM)
    sizes, spec = study.arm_sizes(), study.spec
    if sizes.missing_outcome.any():
        arms = map(found.MissingInArm, sizes.index, sizes.missing_outcome, sizes.people)
        yield found.MissingOutcomes(spec.outcome, tuple(arms))
    if spec.cluster is not None and study.units.cluster_count < FEW_CLUSTERS:
        yield found.FewClusters(spec.cluster, study.units.cluster_count)
    if spec.event is not None and spec.horizon is None:
        yield found.HorizonChosen(spec.outcome, study.outcome.horizon)


def _few_amounts(source: Source, column: Input) -> Iterator[Finding]:
    few = column.whole and column.low in (0, 1) and 2 <= column.high - column.low < 9
    if few and column.kind == "number" and column.name not in source.kinds:
        yield found.ReadAsAmount(column.name, column.low, column.high)


def _repeats_outcome(column: Input, values: Floats, outcome: Floats) -> Iterator[Finding]:
    both = ~np.isnan(values + outcome)
    values, outcome = values[both], outcome[both]
    if len(values) < 20 or _is_constant(values) or _is_constant(outcome):
        return
    if column.is_category:
        if len(column.levels) > len(values) / 10:
            return
        level = values.astype(np.int64)
        values = np.bincount(level, outcome)[level] / np.bincount(level)[level]
    agreement = 0.0 if _is_constant(values) else abs(np.corrcoef(values, outcome)[0, 1])
    if agreement > 1 - 1e-10:
        raise InputError(
            f"The covariate “{column.name}” repeats the outcome, so it cannot have been known "
            "before the decision. Remove it from the covariates."
        )
    if agreement > 0.95:
        yield found.OutcomeCopy(column.name)


def _follows_arm(column: Input, values: Floats, stage: Stage) -> Iterator[Finding]:
    arm: Ints = stage.arm[stage.reached]
    if _is_constant(values):
        return
    fixed = [index for index in np.unique(arm) if _is_constant(values[arm == index])]
    if len(fixed) == len(np.unique(arm)):
        raise InputError(
            f"The covariate “{column.name}” repeats the treatment: it has one value per arm. "
            "Remove it from the covariates. If it is what decided the treatment, there is no "
            "overlap between the arms, and these data cannot compare them."
        )
    for index in fixed:
        own = values[arm == index]
        alike = np.isnan(values) if np.isnan(own[0]) else values == own[0]
        if len(own) * np.log(alike.mean()) < np.log(1e-9):  # not by chance
            yield found.FollowsTreatment(column.name, stage.arms[index])
            return


def _imbalance(study: Study, stage: Stage) -> Iterator[Finding]:
    """Covariates that differ by arm more than randomizing allows, at 1% over all of them."""
    units, features = study.units.take(stage.reached), stage.features.take(stage.reached)
    basis, given = Basis.linear(features), one_hot(stage.arm[stage.reached], len(stage.arms))
    known = stage.known_propensities
    expected = units.weight @ given / len(units) if known is None else known[stage.reached]
    design, beyond = basis.expand(features.values), np.zeros(basis.width, bool)
    limit = np.sqrt(2 * np.log(100 * max(basis.width, 1) * len(stage.arms)))  # a normal tail bound
    for surprise in (units.weight[:, None] * (given - expected)).T:
        totals = pd.DataFrame(design * surprise[:, None]).groupby(units.cluster).sum().to_numpy()
        beyond |= np.abs(totals.sum(0)) > limit * np.sqrt((totals**2).sum(0)) + 1e-9
    if names := tuple(stage.encoder.names[index] for index in np.unique(basis.source[beyond])):
        yield found.Imbalance(names)


def _is_constant(values: Floats) -> bool:
    return bool(np.isnan(values).all() or (values == values[0]).all())
