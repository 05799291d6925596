"""The mean response under one choice, with an interval that suits the kind of outcome."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from otr_core.basics.arrays import Floats, Rows
from otr_core.basics.estimate import Estimate
from otr_core.basics.lopsided import Followers, Tail, as_risk, with_tail
from otr_core.evidence.held_out import HeldOut
from otr_core.findings import LEAST_COUNT, Finding
from otr_core.findings.evidence import FewEvents
from otr_core.scoring.crossfit import ScoredStudy, propensity_floor
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Study


@dataclass(frozen=True)
class OutcomeShape:
    is_probability: bool
    tail: Tail | None

    @classmethod
    def of(cls, scores: Scores) -> "OutcomeShape":
        if scores.is_probability:
            return cls(True, None)
        expected = scores.predictions[np.arange(len(scores.arm)), scores.arm]
        return cls(False, Tail.of(scores.response, scores.response - expected))

    def around(self, mean: Estimate, followers: Followers) -> Estimate:
        if self.is_probability:
            return as_risk(mean, followers)
        return mean if self.tail is None else with_tail(mean, followers, self.tail)

    def arm_mean(self, scores: Scores, arm: int, rows: Rows = slice(None)) -> Estimate:
        """Had these people all got the arm."""
        units = scores.units.take(rows)
        mean = units.mean(scores.doubly_robust[rows, arm])
        if not (self.is_probability or self.tail):
            return mean
        weight = units.weight * (scores.arm[rows] == arm) / scores.propensities[rows, arm]
        return self.around(mean, Followers.of(weight, units.cluster))


def choice_mean(
    scored: ScoredStudy, arms: Sequence[int], values: Floats, rows: Rows = slice(None)
) -> Estimate:
    """The mean over `rows` of `values` (all rows,), the scores of giving `arms`, one per stage."""
    weight = scored.study.units.weight * scored.completeness
    for stage, chances, arm in zip(scored.study.stages, scored.propensities, arms, strict=True):
        bounded = np.maximum(chances[:, arm], propensity_floor(stage, chances)[arm])
        weight[stage.reached] *= (stage.arm[stage.reached] == arm) / bounded
    units = scored.study.units.take(rows)
    followers = Followers.of(weight[rows], units.cluster)
    return OutcomeShape.of(scored.last).around(units.mean(values[rows]), followers)


def rule_and_current(scored: ScoredStudy, held: HeldOut) -> tuple[Estimate, Estimate]:
    """The held-out people's mean response under the rule, and as it was."""
    study, shape = scored.study, OutcomeShape.of(scored.last)
    complete = study.units.weight * scored.completeness
    weight = complete.copy()
    for stage, chances, advised in zip(study.stages, scored.propensities, held.stages, strict=True):
        place = np.searchsorted(np.arange(len(study))[stage.reached], advised.row)
        floor = propensity_floor(stage, chances)[advised.chosen]
        followed = stage.arm[advised.row] == advised.chosen
        weight[advised.row] *= followed / np.maximum(chances[place, advised.chosen], floor)
    units = study.units.take(held.row)
    rule, current = (
        shape.around(units.mean(values), Followers.of(counted[held.row], units.cluster))
        for values, counted in ((held.value, weight), (scored.response[held.row], complete))
    )
    return rule, current


def few_events(study: Study) -> Iterator[Finding]:
    """Names the arms in which one side of a yes/no outcome, or the event, was hardly seen."""
    outcome, stage = study.outcome, study.stages[0]
    if outcome.event is not None:
        marks = [outcome.event & (outcome.values <= outcome.horizon)]
    elif outcome.scale.kind != "number":
        marks = [outcome.values == 0, outcome.values == 1]
    else:
        return
    fewest = np.min([np.bincount(stage.arm[who], minlength=len(stage.arms)) for who in marks], 0)
    if arms := tuple(stage.arms[arm] for arm in np.flatnonzero(fewest < LEAST_COUNT)):
        yield FewEvents(stage.treatment, arms)
