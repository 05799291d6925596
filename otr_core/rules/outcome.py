"""How a model's response, in which larger is better, maps back to the user's outcome."""

from typing import Literal

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats
from otr_core.basics.estimate import Estimate, Interval


class Scale(Struct, frozen=True):
    """outcome = offset + factor × response"""

    name: str  # such as "cd420", or "days: mean up to 1,000"
    kind: Literal["number", "probability", "two_values"]
    factor: float  # negative when lower is better
    offset: float

    @property
    def better(self) -> str:
        return "higher" if self.factor > 0 else "lower"

    def outcomes(self, response: Floats) -> Floats:
        bounded = response if self.kind == "number" else np.clip(response, 0, 1)
        return self.offset + self.factor * bounded

    def value(self, mean: Estimate) -> Interval:
        """A mean response, on the outcome's own scale."""
        raw = mean.interval()
        estimate, *ends = self.outcomes(np.array([raw.estimate, raw.low, raw.high])).tolist()
        return Interval(estimate, abs(self.factor) * raw.se, min(ends), max(ends))

    def contrast(self, difference: Estimate, comparisons: int = 1) -> Interval:
        """A difference in response, as a difference in the outcome."""
        return difference.rescaled(self.factor).interval(comparisons)

    def gain(self, difference: Estimate, comparisons: int = 1) -> Interval:
        """A difference in response, in the outcome's units and positive when better."""
        return difference.rescaled(abs(self.factor)).interval(comparisons)
