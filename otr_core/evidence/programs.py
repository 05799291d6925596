"""What adding each program does, on top of whatever else a person got."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import logit

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.estimate import Estimate, Interval
from otr_core.basics.lopsided import Followers
from otr_core.basics.rounding import roundest_between
from otr_core.basics.spec import Condition
from otr_core.evidence.arm_means import OutcomeShape
from otr_core.evidence.calibration import calibrate
from otr_core.evidence.held_out import Advised
from otr_core.findings import LEAST_COUNT
from otr_core.rules.encoder import Encoder
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.rules.stage import Calibration
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Study

SMALLEST_SIDE = 0.1  # of the people, in a description of who benefits
CUTS = 40
LEAST_CHANCE = 1e-4  # keeps log odds finite


class Contrast(NamedTuple):
    """A signed sum of arms for each person, with their other programs as they were."""

    rows: Ints  # those for whom every one of the arms exists
    arms: Ints  # (rows, terms)
    signs: Floats  # (terms,)
    context: Floats  # (rows,) the chance of having those other programs

    @classmethod
    def of(cls, scores: Scores, arms: Ints, signs: list[int]) -> "Contrast":
        """`arms` (arms, terms) is what to sum for someone in each arm; −1 where one is lacking."""
        rows = np.flatnonzero(arms.min(1)[scores.arm] >= 0)
        alike = np.asarray((arms[:, None] == arms).all(2))[scores.arm[rows]]
        context = (scores.propensities[rows] * alike).sum(1)
        return cls(rows, arms[scores.arm[rows]], np.array(signs, float), context)

    def over(self, by_arm: Floats) -> Floats:
        return by_arm[self.rows[:, None], self.arms] @ self.signs

    def residual(self, scores: Scores) -> Floats:
        return self.context * self.over(scores.doubly_robust - scores.predictions)

    def doubly_robust(self, scores: Scores) -> Floats:
        return self.over(scores.predictions) + self.residual(scores)

    def mean(self, scores: Scores) -> Estimate:
        return scores.units.take(self.rows).mean(self.doubly_robust(scores))


def additions(programs: Programs, scores: Scores) -> dict[str, Contrast]:
    """Each program that at least some people could have had, or gone without."""
    found = {
        name: Contrast.of(
            scores, np.c_[programs.switched(at, True), programs.switched(at, False)], [1, -1]
        )
        for at, name in enumerate(programs.names)
    }
    return {name: contrast for name, contrast in found.items() if len(contrast.rows) > 1}


class Together(NamedTuple):
    programs: tuple[str, str]
    extra: Interval  # the benefit of both, less the sum of each alone; positive is better
    in_log_odds: Interval | None  # the same, of a yes/no outcome

    @property
    def reading(self) -> Literal["reinforce", "overlap", "scale", "add_up"]:
        """`add_up` says only that no departure from the sum is shown.

        Chances cannot keep adding up near 0 or 1. A departure that this may explain is `scale`.
        """
        found = [self.extra, self.in_log_odds or self.extra]
        if all(each.low > 0 for each in found):
            return "reinforce"
        if all(each.high < 0 for each in found):
            return "overlap"
        return "add_up" if self.extra.low <= 0 <= self.extra.high else "scale"


def _corner_means(corners: Contrast, scores: Scores, shape: OutcomeShape) -> list[Estimate]:
    """Often few people had both programs, and their own spread then understates the error. So each
    mean gets an interval that suits the outcome."""
    units, given = scores.units.take(corners.rows), scores.arm[corners.rows]
    weight = units.weight * corners.context / scores.propensities[corners.rows, given]
    return [
        shape.around(
            corners._replace(arms=arm[:, None], signs=np.ones(1)).mean(scores),
            Followers.of(weight * (given == arm), units.cluster),
        )
        for arm in corners.arms.T
    ]


def _beyond_sum(both: Estimate, first: Estimate, second: Estimate, neither: Estimate) -> Estimate:
    return (both - first) - (second - neither)


def _log_odds(mean: Estimate) -> Estimate:
    chance = min(max(mean.value, LEAST_CHANCE), 1 - LEAST_CHANCE)
    return Estimate(float(logit(chance)), mean.influence / (chance * (1 - chance)), mean.clusters)


class Beneficiaries(NamedTuple):
    """The one question that best sorts the rule's expected benefits. It is not a test."""

    who: Condition
    theirs: float  # in the outcome's units; positive is better
    others: float


@dataclass(frozen=True, eq=False)
class ProgramEvidence:
    programs: Programs
    scores: Scores
    scale: Scale

    @classmethod
    def of(cls, study: Study, scores: Scores) -> "ProgramEvidence | None":
        """None without programs, or with several decisions."""
        programs = Programs.of(study.stages[0].treatment, study.stages[0].arms)
        applies = programs.names and len(study.stages) == 1
        return cls(programs, scores, study.outcome.scale) if applies else None

    def means(self) -> dict[str, Estimate]:
        """The average change in the response from adding each."""
        found = additions(self.programs, self.scores)
        return {name: own.mean(self.scores) for name, own in found.items()}

    def effects(self) -> dict[str, Interval]:
        """The average change in the outcome from adding each."""
        return {name: self.scale.contrast(mean) for name, mean in self.means().items()}

    def pairs(self) -> list[Together]:
        """The intervals hold for all pairs at once."""
        programs, scores, found = self.programs, self.scores, {}
        for first, second in combinations(range(len(programs.names)), 2):
            if programs.columns[first] == programs.columns[second]:
                continue
            corners = [
                np.append(programs.switched(second, has_second), -1)[programs.switched(first, has)]
                for has in (True, False)
                for has_second in (True, False)
            ]
            contrast = Contrast.of(scores, np.column_stack(corners), [1, -1, -1, 1])
            if len(contrast.rows) > 1:
                found[programs.names[first], programs.names[second]] = contrast
        shape, pairs = OutcomeShape.of(scores), []
        for pair, contrast in found.items():
            means, in_log_odds = _corner_means(contrast, scores, shape), None
            if scores.is_probability:
                in_log_odds = _beyond_sum(*map(_log_odds, means)).interval(len(found))
            extra = self.scale.gain(_beyond_sum(*means), len(found))
            pairs.append(Together(pair, extra, in_log_odds))
        return pairs

    def beneficiaries(
        self, encoder: Encoder, x: Floats, response: Floats
    ) -> dict[str, Beneficiaries]:
        """`response` (rows, arms) is the rule's prediction for the coded people `x`."""
        found, least = {}, max(LEAST_COUNT, SMALLEST_SIDE * len(x))
        sides = [(c, encoder.meets([c], x)) for c in _questions(encoder, x)]
        for name, contrast in additions(self.programs, self.scores).items():
            benefit = abs(self.scale.factor) * contrast.over(response)
            weight, best = self.scores.units.weight[contrast.rows], 1e-9 * abs(benefit).max()
            for condition, everyone in sides:
                who = everyone[contrast.rows]
                if least <= who.sum() <= len(who) - least:
                    theirs, others = (np.average(benefit, weights=weight * w) for w in (who, ~who))
                    if (gap := (theirs - others) * who.std()) > best:
                        best, found[name] = gap, Beneficiaries(condition, theirs, others)
        return found

    def calibrations(self, advised: Advised) -> dict[str, Calibration]:
        """Per program, the line from its predicted to its held-out benefit, as arm 1 over arm 0."""
        scores, lines = self.scores.take(advised.row), {}
        for name, contrast in additions(self.programs, scores).items():
            rows, zero = contrast.rows, np.zeros(len(contrast.rows))
            predicted = np.c_[zero, contrast.over(advised.predicted)]
            found = np.c_[zero, contrast.doubly_robust(scores)]
            pair = Advised(rows, advised.block[rows], predicted, predicted.argmax(1), found)
            if (line := calibrate(pair, scores.units.take(rows))) is not None:
                lines[name] = line
        return lines


def _questions(encoder: Encoder, x: Floats) -> Iterator[Condition]:
    for column, values in zip(encoder.inputs, x.T, strict=True):
        if column.is_category:
            yield from (Condition(column.name, "in", (level,), False) for level in column.levels)
        elif column.kind.startswith("number") and np.isfinite(values).any():
            marks = np.unique(np.nanquantile(values, np.linspace(0, 1, CUTS + 1), method="lower"))
            for cut in map(roundest_between, marks[:-1].tolist(), marks[1:].tolist()):
                yield from (Condition(column.name, test, cut, False) for test in ("<=", ">"))
