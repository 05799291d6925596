"""Do those who are predicted to benefit most really benefit most?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, stdtr

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.estimate import Estimate
from otr_core.basics.units import Units
from otr_core.evidence.held_out import Advised
from otr_core.rules.outcome import Scale

Target = Literal["autoc", "qini"]
CURVE_POINTS = 20
GROUPS = 4


def rate(benefit: Floats, priority: Floats, units: Units, target: Target) -> Estimate:
    """The area under the targeting (TOC) curve, or under the Qini curve. Ties share their ranks."""
    order = np.argsort(-priority, kind="stable")
    _, tie, sizes = np.unique(-priority, return_inverse=True, return_counts=True)
    # Tied rows share their mean weight too, so that their order cannot matter.
    share = (np.bincount(tie, units.weight) / sizes)[tie[order]] / len(units)
    # How much each row counts in the means of all the top groups that it belongs to.
    counts = (share / share.cumsum() if target == "autoc" else share)[::-1].cumsum()[::-1]
    counts = (np.bincount(tie[order], counts) / sizes)[tie] - share @ counts
    return units.mean(counts * (benefit - np.average(benefit, weights=units.weight)))


@dataclass(frozen=True, eq=False)
class Ranking:
    """One arm's held-out benefit over another, beside the benefit that was predicted."""

    benefit: Floats
    predicted: Floats
    block: Ints
    units: Units
    scale: Scale

    @classmethod
    def of(cls, advised: Advised, units: Units, scale: Scale, arm: int, over: int) -> "Ranking":
        benefit, predicted = (
            m[:, arm] - m[:, over] for m in (advised.doubly_robust, advised.predicted)
        )
        # A difference of two predictions carries rounding error that must not break ties.
        grain = 1e-10 * (float(np.abs(advised.predicted).max(initial=0)) or 1)
        return cls(benefit, np.round(predicted / grain) * grain, advised.block, units, scale)

    def p_value(self) -> float:
        """One-sided and sequential: each block's Qini z-value, from a rule that had not seen it.

        Later blocks count for more, as their rules had more to learn from.
        """
        total = variance = 0.0
        for block in np.unique(self.block):
            rows = self.block == block
            area = rate(self.benefit[rows], self.predicted[rows], self.units.take(rows), "qini")
            if np.ptp(self.predicted[rows]) > 0 and area.se > 0 and area.clusters > 2:
                tail = stdtr(area.degrees_of_freedom, -abs(area.value) / area.se)
                total += np.sqrt(block) * np.sign(area.value) * -ndtri(max(tail, 1e-300))
                variance += block
        return float(ndtr(-total / np.sqrt(variance))) if variance else 1.0

    def area(self, target: Target) -> Estimate:
        return rate(self.benefit, -self._places()[0], self.units, target)

    def curve(self) -> pd.DataFrame:
        """For the top `share`: their mean benefit beyond everyone's (TOC) with a pointwise band.

        The Qini curve is each of these times the share.
        """
        first, last = self._places()
        centred = self.benefit - np.average(self.benefit, weights=self.units.weight)
        rows = []
        for share in np.linspace(0, 1, CURVE_POINTS + 1)[1:]:
            inside = np.clip((share - first) / (last - first), 0, 1)
            found = self.scale.gain(self.units.mean((inside / share - 1) * centred))
            rows.append((share, found.estimate, found.low, found.high))
        return pd.DataFrame(rows, columns=["share", "estimate", "low", "high"])

    def groups(self) -> pd.DataFrame:
        """Predicted and held-out benefit by quarter of predicted benefit, the highest first."""
        first, last = self._places()
        quarter, rows = ((first + last) / 2 * GROUPS).astype(np.int64), []
        for index in np.unique(quarter):
            units = self.units.take(who := quarter == index)
            found = self.scale.gain(units.mean(self.benefit[who]), comparisons=GROUPS)
            predicted = self.scale.gain(units.mean(self.predicted[who])).estimate
            rows.append((index + 1, len(units), predicted, found.estimate, found.low, found.high))
        return pd.DataFrame(
            rows, columns=["quarter", "people", "predicted", "estimate", "low", "high"]
        )

    def _places(self) -> tuple[Floats, Floats]:
        """The stretch of its block's queue, from 0 to 1, that each row and its ties take up."""
        first, last = np.empty((2, len(self.block)))
        for rows in (self.block == block for block in np.unique(self.block)):
            tie = np.unique(-self.predicted[rows], return_inverse=True)[1]
            sizes = np.bincount(tie, self.units.weight[rows]) / self.units.weight[rows].sum()
            last[rows] = sizes.cumsum()[tie]
            first[rows] = last[rows] - np.maximum(sizes[tie], 1e-12)
        return first, last
