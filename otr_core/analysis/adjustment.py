"""The adjustment for covariates. It precedes the choice of method, so a second one can reuse it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd
from msgspec import Struct

from otr_core.basics.estimate import Estimate
from otr_core.basics.run import Run
from otr_core.evidence.arm_means import choice_mean, few_events
from otr_core.evidence.other_columns import control_values
from otr_core.evidence.overlap import Overlap, assess_overlap
from otr_core.evidence.treated import effects_on_treated, mean_among, treated_have_matches
from otr_core.findings import Finding
from otr_core.findings.evidence import AboutTreated, NotComparable, OnlyComparable, OutcomeUnseen
from otr_core.policy.population import Comparable, find_comparable
from otr_core.policy.support import learned_bars, outcome_bars
from otr_core.rules.stage import Bar
from otr_core.scoring.crossfit import ScoredStudy, score_like, score_study
from otr_core.scoring.supplied import BUILT_IN, Estimators
from otr_core.tables.mapping import FEWEST_CLUSTERS
from otr_core.tables.study import Study
from otr_core.tables.terms import read_terms

FEWEST_TO_LEARN = 2  # clusters at each stage, without which nothing can be cross-fitted


class Population(Struct, frozen=True):
    name: Literal["everyone", "comparable", "treated"]
    rows: int


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The study's rows are in order of block, so that "the earlier blocks" are its first rows."""

    scored: tuple[ScoredStudy, ...]  # of all rows, then of ever fewer blocks
    overlap: tuple[Overlap, ...]  # per stage
    learned_bars: tuple[tuple[Bar, ...], ...]
    notes: tuple[Finding, ...] = ()  # on whom the answer does not cover
    untrimmed: "Adjustment | None" = None  # of everyone, if this is of the comparable people
    by_term: pd.DataFrame | None = None  # with a period: each program's effect in each term
    changes: tuple[Finding, ...] = ()  # of an effect, from one term on

    @property
    def whole(self) -> ScoredStudy:
        return self.scored[0]

    @property
    def findings(self) -> list[Finding]:
        found = [finding for overlap in self.overlap for finding in overlap.findings]
        if self.population.name == "treated":
            stage = self.whole.study.stages[0]
            found.append(AboutTreated(stage.treatment, stage.arms[stage.reference]))
        return [*found, *self.notes, *self.changes, *few_events(self.whole.study)]

    @cached_property
    def with_treated(self) -> ScoredStudy:
        """The rows for an effect on those who took part: all, if that leaves few of them alone."""
        everyone = (self.untrimmed or self).whole
        return everyone if treated_have_matches(everyone) else self.whole

    @property
    def population(self) -> Population:
        """Whom the arms' means are about."""
        study = self.whole.study
        if study.spec.population == "treated":
            stage = self.with_treated.study.stages[0]
            return Population("treated", int((stage.arm != stage.reference).sum()))
        asked = study.spec.population == "comparable" and not self.overlap[0].fails
        return Population("comparable" if self.untrimmed or asked else "everyone", len(study))

    def effects_on_treated(self) -> dict[str, Estimate]:
        """Empty with several decisions, or without overlap."""
        if len(self.overlap) > 1 or self.overlap[0].fails:
            return {}
        return effects_on_treated(self.with_treated)

    def arm_means(self) -> dict[str, Estimate]:
        """With one decision: the mean response had all of the population got each arm."""
        whole, stage = self.whole, self.whole.study.stages[0]
        arms = stage.arms
        if self.population.name == "treated":
            takers = [arm for arm in range(len(arms)) if arm != stage.reference]
            return {name: mean_among(self.with_treated, takers, at) for at, name in enumerate(arms)}
        scores = whole.last.doubly_robust
        return {label: choice_mean(whole, [at], scores[:, at]) for at, label in enumerate(arms)}

    def tasks(self) -> list[tuple[ScoredStudy, int, slice]]:
        """Each training set, with the number and rows of the block that follows it. After all rows
        come the fewest, so that the two largest are not in memory together."""
        sizes = [len(scored.study) for scored in self.scored]
        blocks = map(slice, sizes, [sizes[0], *sizes])
        whole, *earlier = zip(self.scored, range(len(sizes), 0, -1), blocks, strict=False)
        return [whole, *reversed(earlier)]


def adjust(
    study: Study, earlier: Adjustment | None, run: Run, estimators: Estimators = BUILT_IN
) -> Adjustment:
    """For everyone; or, if asked or if overlap fails, for the people who can be compared."""
    if study.spec.negative_control:
        control_values(study, study.spec.negative_control)  # refused now rather than after the fit
    before = earlier and (earlier.untrimmed or earlier)
    everyone, wanted = _adjust(study, before, run.part(0, 0.9), estimators), study.spec.population
    needed = everyone.overlap[0].fails and wanted != "everyone"
    if len(study.stages) > 1 or not (needed or wanted == "comparable"):
        return everyone
    study, run = everyone.whole.study, run.part(0.9, 1)
    found = find_comparable(study.stages[0], everyone.whole.propensities[0], run.part(0, 0))
    if found is None or found.inside.all() or not _can_be_split(study.take(found.inside)):
        return everyone
    # Fitted afresh: the few who can be compared had little say in the models of everyone.
    trimmed = _adjust(_only(study, found), earlier, run, estimators)
    if trimmed.overlap[0].fails:
        return everyone
    only = OnlyComparable(study.stages[0].treatment, found.description, len(trimmed.whole.study))
    bars = (found.confined(trimmed.learned_bars[0]),)
    return replace(trimmed, learned_bars=bars, notes=(only, *trimmed.notes), untrimmed=everyone)


def _can_be_split(study: Study) -> bool:
    return study.units.clusters >= max(FEWEST_CLUSTERS, 2 * study.spec.folds) and _can_learn(study)


def _only(study: Study, comparable: Comparable) -> Study:
    outside = np.sort(study.units.row[~comparable.inside])
    inside, why = study.take(comparable.inside), NotComparable(len(outside))
    rows = pd.DataFrame({"row": study.whole.table.row_numbers(outside), "reason": why.reason})
    return replace(
        inside,
        stages=tuple(replace(stage, bars=stage.bars + comparable.bars) for stage in inside.stages),
        excluded=pd.concat([study.excluded, rows], ignore_index=True),
        left_out=(*study.left_out, why),
    )


def _adjust(
    study: Study, earlier: Adjustment | None, run: Run, estimators: Estimators
) -> Adjustment:
    spec = study.spec
    # Dealt out by the path through the arms, so that every block sees every arm it can.
    paths = np.zeros(len(study), np.int64)
    for stage in study.stages:
        paths = np.unique(paths * (len(stage.arms) + 1) + stage.arm, return_inverse=True)[1]
    block = study.units.folds(spec.folds, run.rng("sequential blocks"), paths)
    if spec.period is not None:
        forward = read_terms(study.source, spec).pooled().blocks(spec.folds)
        block = forward if forward.any() else block  # one term has no order in time
    study = study.take(np.argsort(block, kind="stable"))
    ends: list[int] = np.bincount(block).cumsum()[-2::-1].tolist() if spec.evaluate else []
    parts = [study, *filter(_can_learn, (study.take(slice(end)) for end in ends))]

    if (
        earlier is not None
        and earlier.whole.estimators == estimators
        and len(earlier.scored) >= len(parts)
        and _same_rows(study, earlier.whole.study)
    ):
        scored = [
            replace(old, study=part) for old, part in zip(earlier.scored, parts, strict=False)
        ]
    else:
        whole = score_study(study, run.part(0, 0.7), estimators)
        scored = [whole, *run.part(0.7, 1).map(partial(score_like, whole), parts[1:])]
    stages = zip(study.stages, scored[0].propensities, strict=True)
    bars = [learned_bars(stage, chances, run.part(1, 1)) for stage, chances in stages]
    last, blind = study.stages[-1], outcome_bars(study, run.part(1, 1))
    bars[-1] += blind
    unseen = tuple(OutcomeUnseen(last.treatment, last.arms[bar.arm], bar.reason) for bar in blind)
    overlap = tuple(assess_overlap(scored[0], index, its) for index, its in enumerate(bars))
    return Adjustment(tuple(scored), overlap, tuple(bars), unseen)


def _can_learn(study: Study) -> bool:
    recorded = ~np.isnan(study.outcome.values)
    present = (study.units.cluster[recorded & (stage.arm >= 0)] for stage in study.stages)
    return all(len(np.unique(clusters)) >= FEWEST_TO_LEARN for clusters in present)


def _same_rows(study: Study, other: Study) -> bool:
    """Whether the nuisance models of one serve the other: all that they read is the same."""

    def settings(study: Study) -> list[object]:
        spec, outcome = study.spec, study.outcome
        stages = [(s.arms, s.randomized, s.encoder.inputs[: s.covariates]) for s in study.stages]
        return [spec.seed, spec.folds, spec.measure, outcome.scale, outcome.horizon, stages]

    def arrays(study: Study) -> list[np.ndarray]:
        found = [study.units.weight, study.units.cluster, study.outcome.values, study.outcome.event]
        found.append(study.outcome.competing)
        found += [study.group and study.group.code, np.ravel(study.pools)]
        for stage in study.stages:
            found += [stage.arm, stage.programs, stage.features.values, stage.known_propensities]
        return [np.empty(0) if array is None else array for array in found]

    return settings(study) == settings(other) and all(
        np.array_equal(mine, theirs, equal_nan=True)
        for mine, theirs in zip(arrays(study), arrays(other), strict=True)
    )
