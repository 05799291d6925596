"""What the advice costs in an outcome that it does not pursue."""

from otr_core.basics.estimate import Interval
from otr_core.basics.rounding import plain
from otr_core.findings.base import Finding


class AdviceHarms(Finding, frozen=True):
    code = "advice_harms"
    column: str  # the outcome's name, which the rule's headline repeats
    than: str
    loss: Interval
    is_risk: bool

    @property
    def message(self) -> str:
        factor, unit = (100, " in 100") if self.is_risk else (1, "")
        loss = self.loss
        size, low, high = (plain(factor * at, 2) for at in (loss.estimate, loss.low, loss.high))
        return (
            f"On “{self.column}”, this advice does worse than “{self.than}” for everyone, by "
            f"{size}{unit} (95% interval {low} to {high}). The rule does not count that: weigh it "
            "before acting."
        )
