"""What held-out people said about a rule, in aggregate. It is saved with the rule."""

from typing import Literal

from msgspec import Struct

from otr_core.basics.estimate import Interval

Evidence = Literal["proven", "likely", "no_sign"]
Advice = Literal["personalize", "one_arm", "none"]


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
    randomized: bool | None = None
    # These grade a fit. A rule that lacks them personalizes, whatever its verdict.
    evidence: Evidence | None = None
    advice: Advice | None = None
    benefit_varies: bool | None = None
    more_people: int | None = None  # about how many would settle what is only likely

    @property
    def gain_over_best_arm(self) -> Interval:
        return self.gains[self.best_arm]

    @property
    def precision(self) -> float:
        """Of one person's figures, for rounding: they are rougher than an average gain."""
        return 2 * self.gain_over_current.se

    @property
    def is_good_news(self) -> bool:
        """Whether the advice is clear: to personalize, or one arm that beats all others."""
        is_clear = self.verdict == "personalize" or (self.advice == "one_arm" and not self.rivals)
        return self.causal and is_clear

    @property
    def headline(self) -> str:
        if not self.causal:
            return "No causal verdict: the arms went to people too different to compare"
        return self._finding + (" (not randomized)" if self.randomized is False else "")

    @property
    def _finding(self) -> str:
        margin = ", by an unproven margin" if self.rivals else ""
        if self.verdict == "personalize":
            return "Personalizing helps"
        if self.advice == "one_arm":
            standing = "is the best bet, but not clearly ahead" if self.rivals else "does best"
            return f"One choice for everyone: “{self.best_arm}” {standing}"
        if self.evidence == "likely":
            return "Personalizing likely helps, but is not proven"
        if self.evidence == "no_sign":
            return "Seats go by predicted benefit, with no sign that this beats a lottery"
        best = f"the best single choice is “{self.best_arm}”{margin}"
        return f"No proven gain from personalizing; {best}"
