"""Each program's effect by term, and the search for a term in which it changed."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats
from otr_core.evidence.programs import Contrast, additions
from otr_core.findings import LEAST_COUNT
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Stage
from otr_core.tables.terms import Terms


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
        """At most one per program. With no change, the chance of any is at most 5%."""
        tests = 2 * len(self.contrasts) * (len(self.terms.labels) - 1)
        found = (self._change(name, own, tests) for name, own in self.contrasts.items())
        return [change for change in found if change is not None]

    def _change(self, name: str, contrast: Contrast, tests: int) -> Change | None:
        """Compares the effect that the models leave unexplained before and after each term.

        Each person counts by their precision, and in a second test by their expected benefit too:
        a program that stops working changes nothing for those whom it never helped.
        """
        scores, term = self.scores, self.terms.code[contrast.rows]
        chances = scores.propensities[contrast.rows[:, None], contrast.arms]
        precision = 1 / (contrast.context * (1 / chances).sum(1))
        expected, residual = contrast.over(scores.predictions), self._residual(contrast)
        helped = precision * np.maximum(expected, 0)
        shifts = []
        for first in range(1, len(self.terms.labels)):
            sides = term >= first, term < first
            if all(self._has_both(contrast, who) for who in sides):
                for weight in (precision, helped):
                    after, before = (
                        scores.units.take(contrast.rows[who]).mean((weight * residual)[who])
                        for who in sides
                    )
                    shift = (after - before).interval(tests)
                    if shift.se and (shift.low > 0 or shift.high < 0):
                        shifts.append((abs(shift.estimate) / shift.se, first, shift.high < 0))
        if not shifts:
            return None
        _, first, fell = max(shifts)
        units = scores.units.take(contrast.rows[term >= first])
        benefits = (weight * (expected + residual) for weight in (precision, helped))
        works = any(units.mean(each[term >= first]).interval(2).low > 0 for each in benefits)
        return Change(name, first, fell, fell and not works)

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
