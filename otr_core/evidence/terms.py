"""Each program's effect by term, and the search for a term in which it changed."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.estimate import Estimate
from otr_core.evidence.programs import Contrast, additions
from otr_core.findings import LEAST_COUNT
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Stage
from otr_core.tables.terms import Terms

# The chances of a false report. Missing a fall wastes seats, so falls get most of it.
FALSE_FALLS, FALSE_RISES = 0.035, 0.005
DRAWS = 20_000


class Shift(NamedTuple):
    program: str
    term: int
    size: Estimate


class Change(NamedTuple):
    program: str
    term: int  # the first with the new effect
    fell: bool
    stopped: bool  # it fell, and those who were expected to benefit are not shown to since


@dataclass(frozen=True, eq=False)
class TermEvidence:
    """Without programs, each arm against the reference stands for one."""

    terms: Terms
    scores: Scores
    scale: Scale
    contrasts: dict[str, Contrast]

    @classmethod
    def of(cls, stage: Stage, terms: Terms, scores: Scores, scale: Scale) -> "TermEvidence":
        count = len(stage.arms)
        contrasts = additions(Programs.of(stage.treatment, stage.arms), scores) or {
            label: Contrast.of(scores, np.tile([arm, stage.reference], (count, 1)), [1, -1])
            for arm, label in enumerate(stage.arms)
            if arm != stage.reference
        }
        return cls(terms, scores, scale, contrasts)

    def table(self) -> pd.DataFrame:
        """A row per program and term in which enough people had it, and enough did not."""
        rows = []
        predictions = self.scores.predictions
        effects = {
            k: own.over(predictions) + self._residual(own) for k, own in self.contrasts.items()
        }
        for at, term in enumerate(self.terms.labels):
            for name, contrast in self.contrasts.items():
                who = self.terms.code[contrast.rows] == at
                if self._has_both(contrast, who):
                    mean = self.scores.units.take(contrast.rows[who]).mean(effects[name][who])
                    found = self.scale.contrast(mean)
                    rows.append((name, term, found.estimate, found.low, found.high))
        return pd.DataFrame(rows, columns=["program", "term", "estimate", "low", "high"])

    def changes(self) -> list[Change]:
        """At most one per program. With no change, the chance of any is about 4%."""
        shifts = [shift for name in self.contrasts for shift in self._shifts(name)]
        if not shifts:
            return []
        (falls, rises), clearest = _independent_tests([shift.size for shift in shifts]), {}
        for shift in sorted(shifts, key=lambda shift: abs(shift.size.value) / shift.size.se):
            if shift.size.interval(falls).high < 0 or shift.size.interval(rises).low > 0:
                clearest[shift.program] = shift
        return [
            Change(name, term, size.value < 0, size.value < 0 and not self._works(name, term))
            for name, term, size in clearest.values()
        ]

    def _shifts(self, name: str) -> Iterator[Shift]:
        """The effect that the models leave unexplained from each term on, less that before it."""
        contrast, units = self.contrasts[name], self.scores.units
        term, residual = self.terms.code[contrast.rows], self._residual(contrast)
        weighted = [weight * residual for weight in self._weights(contrast)]
        for first in range(1, len(self.terms.labels)):
            sides = term >= first, term < first
            if all(self._has_both(contrast, who) for who in sides):
                for values in weighted:
                    after, before = (units.take(contrast.rows[w]).mean(values[w]) for w in sides)
                    if (size := after - before).se > 0:
                        yield Shift(name, first, size)

    def _works(self, name: str, first: int) -> bool:
        contrast = self.contrasts[name]
        since, weights = self.terms.code[contrast.rows] >= first, self._weights(contrast)
        effect = contrast.over(self.scores.predictions) + self._residual(contrast)
        units = self.scores.units.take(contrast.rows[since])
        return any(units.mean((w * effect)[since]).interval(len(weights)).low > 0 for w in weights)

    def _weights(self, contrast: Contrast) -> list[Floats]:
        """Each person's precision; then that times each of three signs of being helped.

        A program that stops working changes nothing for those whom it never helped. The signs are
        the expected benefit, a poor outlook without the program, and the chance of being given it.
        """
        cells = contrast.rows[:, None], contrast.arms
        chances, expected = self.scores.propensities[cells], self.scores.predictions[cells]
        precision = 1 / (contrast.context * (1 / chances).sum(1))
        benefit = np.maximum(expected[:, 0] - expected[:, 1], 0)
        ranked = pd.DataFrame(np.c_[-expected[:, 1], chances[:, 0] / chances.sum(1)].round(12))
        return [precision * sign for sign in (1, benefit, *ranked.rank(pct=True).to_numpy().T)]

    def _residual(self, contrast: Contrast) -> Floats:
        """Centred in each term, so that a good or bad year for everyone is no effect."""
        scores, code = self.scores, self.terms.code
        given, weight = (np.arange(len(code)), scores.arm), scores.units.weight
        missed = scores.response - scores.predictions[given]
        corrections = np.zeros(scores.predictions.shape)
        level = np.bincount(code, weight * missed) / np.bincount(code, weight)
        corrections[given] = (missed - level[code]) / scores.propensities[given]
        return contrast.context * contrast.over(corrections)

    def _has_both(self, contrast: Contrast, who: Bools) -> bool:
        had = contrast.arms[who] == self.scores.arm[contrast.rows[who], None]
        return bool((had.sum(0) >= LEAST_COUNT).all())


def _independent_tests(sizes: list[Estimate]) -> list[int]:
    """For falls and for rises: as many Bonferroni comparisons as these correlated tests need."""
    influence = np.array([size.influence / np.linalg.norm(size.influence) for size in sizes])
    values, vectors = np.linalg.eigh(influence @ influence.T)
    noise = np.random.default_rng(0).normal(size=(DRAWS, len(sizes)))
    largest = (noise @ ((vectors * values.clip(0) ** 0.5) @ vectors.T)).max(1)
    bars = np.quantile(largest, [1 - FALSE_FALLS, 1 - FALSE_RISES])
    return [math.ceil(0.025 / tail) for tail in ndtr(-bars)]
