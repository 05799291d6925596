"""What held-out people said about a rule, in aggregate. It is saved with the rule."""

from typing import Literal

from msgspec import Struct

from otr_core.basics.estimate import Interval


class Verdict(Struct, frozen=True):
    """Values are on the outcome's scale; gains are positive when better, and net of costs."""

    verdict: Literal["personalize", "no_proven_gain"]
    causal: bool  # false when the arms went to people too different to compare
    held_out: int  # how many people the values and gains rest on
    rule: Interval
    current: Interval
    values: dict[str, Interval]  # of giving everyone one arm, or one sequence of arms
    gains: dict[str, Interval]  # of the rule over each of those
    best_arm: str
    rivals: tuple[str, ...]  # single choices that the best one is not clearly better than
    gain_over_current: Interval
    detectable_gain: float  # the smallest that these data would show four times in five

    @property
    def gain_over_best_arm(self) -> Interval:
        return self.gains[self.best_arm]

    @property
    def precision(self) -> float:
        """Of one person's figures, for rounding: they are rougher than an average gain."""
        return 2 * self.gain_over_current.se

    @property
    def headline(self) -> str:
        if not self.causal:
            return "No causal verdict: the arms went to people too different to compare"
        if self.verdict == "personalize":
            return "Personalizing helps"
        best = f"the best single choice is “{self.best_arm}”" + ", by an unproven margin" * bool(
            self.rivals
        )
        return f"No proven gain from personalizing; {best}"
