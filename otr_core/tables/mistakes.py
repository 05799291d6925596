"""Mistakes in the mapping that the data can show, caught before any fit.

One that would make the answer wrong is refused. One that only might is a finding.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats, Ints, one_hot
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition, Spec
from otr_core.columns import as_labels
from otr_core.findings import Finding
from otr_core.findings import study as found
from otr_core.rules.basis import Basis
from otr_core.rules.encoder import Input
from otr_core.tables.source import Source
from otr_core.tables.study import Stage, Study

ID_NAME = re.compile(
    r"(^|[\W_])(id|mrn|seqn|rownames|index|identifier)$|^id[\W_]|"
    r"^(p|pt|pat|patient|subj|subject|student|person|record|case|row)[\W_]?(id|idnum|no|number)$",
    re.IGNORECASE,
)
SENTINELS = (-9999, -999, -99, -9, 99, 999, 9999, 99999)
ROWS_TO_INSPECT = 50_000  # enough to show any of these mistakes
SMALL_ARM = 30
FEW_CLUSTERS = 30
SEVERAL_DOZEN = 40  # fewer rows than this can agree with a column by chance


def looks_like_id(column: Input, values: Floats, raw: pd.Series) -> bool:
    if column.is_category:
        # Most rows fall in levels so rare that they were not kept, or hold a level alone.
        filled = int(raw.notna().sum())
        common = np.bincount(values[~np.isnan(values)].astype(np.int64))
        return filled >= 20 and common[common > 2].sum() < 0.2 * filled
    if not column.whole or column.kind != "number":
        return False
    distinct = len(np.unique(values[:ROWS_TO_INSPECT])) / len(values[:ROWS_TO_INSPECT])
    counts_rows = distinct == 1 and np.ptp(values) == len(values) - 1 >= SEVERAL_DOZEN
    return bool(counts_rows or (distinct > 0.3 and ID_NAME.search(column.name)))


def filters_on_ids(spec: Spec) -> list[Condition]:
    """The row filters that may name people, and so stay out of rule files and reports."""
    return [
        condition
        for condition in spec.where
        if condition.column.casefold() == (spec.id or "").casefold()
        or ID_NAME.search(condition.column)
    ]


def useless_covariate(source: Source, spec: Spec, column: Input, values: Floats) -> Finding | None:
    """Why a covariate is left out, if it is."""
    name = column.name
    is_the_id = spec.id is not None and source.name(spec.id) == name
    if is_the_id or (
        name not in source.kinds and looks_like_id(column, values, source.column(name))
    ):
        return found.IdCovariate(name)
    if _is_constant(values):
        return found.ConstantCovariate(name)
    return None


def in_study(study: Study, source: Source) -> Iterator[Finding]:
    _repeated_people(study, source)
    yield from _sizes(study)
    outcome, name = study.outcome, source.name(study.spec.outcome)
    if outcome.scale.kind == "number" and outcome.event is None:
        code = _sentinel(outcome.values * outcome.scale.factor, source.recode.get(name, {}))
        if code is not None:
            raise InputError(
                f"The outcome “{name}” holds {code}, far from all its other values, as a code for "
                f"“missing” would be. Recode {code} as blank or, if it is real, as itself."
            )
    seen: set[str] = set()
    sample = study.take(slice(None, None, max(len(study) // ROWS_TO_INSPECT, 1)))
    for stage in sample.stages:
        for column, values in zip(stage.encoder.inputs, stage.features.values.T, strict=False):
            if column.name not in seen:
                yield from _odd_values(source, column, values)
                yield from _repeats_outcome(column, values, sample.outcome.values)
                yield from _follows_arm(column, values[stage.reached], stage)
        seen |= {*stage.encoder.names[: stage.covariates], *stage.treatment}
        if stage.randomized:
            yield from _imbalance(sample, stage)


def _repeated_people(study: Study, source: Source) -> None:
    spec = study.spec
    named = [str(name) for name in study.table.columns if ID_NAME.search(str(name))]
    for name in [spec.id] if spec.id else named[:3] * (spec.cluster is None):
        person = as_labels(source.column(name)).codes
        pairs = pd.DataFrame({"person": person, "cluster": study.units.cluster})[person >= 0]
        split = pairs.drop_duplicates().duplicated("person")
        if not split.any():
            continue
        message = (
            f"{split.sum():,} rows repeat a value of “{name}”, the first in "
            f"{source.row(split.idxmax())}. If these are the same people, keep one row each with "
            f"a filter, or name “{name}” as the cluster; otherwise the intervals are too narrow."
        )
        raise InputError(message)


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


def _odd_values(source: Source, column: Input, values: Floats) -> Iterator[Finding]:
    name = column.name
    if column.kind != "number":
        return
    if (code := _sentinel(values, source.recode.get(name, {}))) is not None:
        raise InputError(
            f"“{name}” holds {code}, far from all its other values, as a code for “missing” would "
            f"be. Recode {code} as blank or, if it is real, as itself."
        )
    codes = column.whole and column.low in (0, 1) and 2 <= column.high - column.low < 9
    if codes and name not in source.kinds:
        yield found.ReadAsAmount(name, column.low, column.high)


def _sentinel(values: Floats, confirmed: dict) -> int | None:
    for code in {np.nanmin(values, initial=0), np.nanmax(values, initial=0)} & set(SENTINELS):
        rest = values[(values != code) & ~np.isnan(values)]
        if len(rest) and str(int(code)) not in confirmed and len(np.unique(rest)) > 1:
            gap, repeated = np.abs(rest - code).min(), (values == code).sum() > 1
            if gap > np.ptp(rest) * (1 if repeated else 3):
                return int(code)
    return None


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
