"""Findings about overlap, about how the rule serves groups, and about new people."""

from typing import NamedTuple, Self

from msgspec.structs import replace

from otr_core.basics.rounding import decimals_for
from otr_core.findings.base import LEAST_COUNT, Finding
from otr_core.findings.study import LeftOut
from otr_core.findings.words import at_stage, listed, people, sentence


class NoOverlap(Finding, frozen=True):
    code = "no_overlap"
    severity = "serious"
    treatment: tuple[str, ...]
    stage: int | None

    @property
    def message(self) -> str:
        return (
            f"{at_stage(self.stage)}There is no overlap between the arms: the covariates all but "
            "decide who got what, so people alike were almost never treated differently. These "
            "data cannot show what a treatment causes, and the estimates are extrapolation."
        )


class WeakArm(NamedTuple):
    arm: str
    people: int
    effective_size: float
    share_unlikely: float | None  # None where it is not notable

    def __str__(self) -> str:
        size = f"the {self.people:,} who got “{self.arm}” count as {self.effective_size:,.0f}"
        if self.share_unlikely is None:
            return size
        return f"{size}, and {self.share_unlikely:.0%} of people had little chance of it"


class WeakOverlap(Finding, frozen=True):
    code = "weak_overlap"
    treatment: tuple[str, ...]
    stage: int | None
    arms: tuple[WeakArm, ...]

    @property
    def message(self) -> str:
        details = "; ".join(map(str, self.arms)) or "some people had little chance of some arms"
        return f"{at_stage(self.stage)}Overlap is weak: {details}."

    def shareable(self) -> Self:
        return replace(self, arms=())


class WeightsCapped(Finding, frozen=True):
    code = "weights_capped"
    severity = "info"
    treatment: tuple[str, ...]
    stage: int | None
    count: int | None

    @property
    def message(self) -> str:
        return (
            f"{at_stage(self.stage)}{sentence(people(self.count))} got an arm that was very "
            "unlikely for them. Their weight is capped, so that no one person decides the result."
        )

    def shareable(self) -> Self:
        return replace(self, count=None) if (self.count or 0) < LEAST_COUNT else self


class OnlyComparable(Finding, frozen=True):
    code = "comparable_only"
    treatment: tuple[str, ...]
    description: str  # as the rule keeps it
    count: int | None

    @property
    def message(self) -> str:
        who = "those" if self.count is None else f"the {people(self.count)}"
        return (
            f"This answer is only for {who} who could have had any of the arms, namely where "
            f"{self.description}. Everyone else nearly always got the same arm, so the rule gives "
            "them no personalized advice."
        )

    def shareable(self) -> Self:
        return replace(self, count=None)


class NotComparable(LeftOut, frozen=True):
    @property
    def reason(self) -> str:
        return "people like them nearly always got the same arm"


class AboutTreated(Finding, frozen=True):
    code = "about_treated"
    severity = "info"
    treatment: tuple[str, ...]
    reference: str

    @property
    def message(self) -> str:
        return (
            "The arms' averages and differences are for those who took part: everyone who did not "
            f"get “{self.reference}”. The rule and its test also cover those who did not take part."
        )


class FewEvents(Finding, frozen=True):
    code = "few_events"
    treatment: tuple[str, ...]
    arms: tuple[str, ...]

    @property
    def message(self) -> str:
        return (
            f"The outcome is rare among those who got {listed(self.arms, 6)}, with too few cases "
            "to know its risk well. Few events, or none, may be luck: go by the interval."
        )


class OutcomeUnseen(Finding, frozen=True):
    code = "outcome_unseen"
    treatment: tuple[str, ...]
    arm: str
    reason: str  # as the rule keeps it

    @property
    def message(self) -> str:
        return (
            f"“{self.arm}” cannot be judged for everyone: {self.reason}. It is not recommended to "
            "these people, and its average over everyone is partly a guess."
        )


class UnusedConfounders(Finding, frozen=True):
    code = "unused_confounders"
    names: tuple[str, ...]

    @property
    def message(self) -> str:
        return (
            "The table has unused columns that predict both who got what and the outcome: "
            f"{listed(self.names, 5)}. Any that was known before the decision belongs among the "
            "covariates; without it, the answer is biased."
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names


class ControlFailed(Finding, frozen=True):
    code = "negative_control_failed"
    column: str

    @property
    def message(self) -> str:
        return (
            f"The arms seem to change {self.subject}, which they cannot. So their people differ "
            "in ways that the covariates miss, and the answer is probably biased too."
        )


class Span(NamedTuple):
    estimate: float
    low: float
    high: float
    in_100: bool  # whether these are chances, which are told as "so many in 100"

    def __str__(self) -> str:
        factor, unit = (100, " in 100") if self.in_100 else (1, "")
        decimals = decimals_for(factor * (self.high - self.low) / 4 or 1)
        estimate, low, high = (f"{factor * value:,.{decimals}f}" for value in self[:3])
        return f"{estimate}{unit} (95% interval {low} to {high})"


class GroupWorseOff(Finding, frozen=True):
    code = "group_worse_off"
    column: str
    group: str
    gain: Span

    @property
    def message(self) -> str:
        return (
            f"People whose {self.subject} is “{self.group}” would do worse under the rule than "
            f"now: their gain is {self.gain}. Do not use the rule for them."
        )


class GroupGap(Finding, frozen=True):
    code = "group_gap"
    column: str
    worse: str
    better: str
    excess: Span

    @property
    def message(self) -> str:
        return (
            f"The rule judges who benefits less well where {self.subject} is “{self.worse}” than "
            f"where it is “{self.better}”: it is further off by {self.excess}."
        )


class GroupsComeLater(Finding, frozen=True):
    code = "groups_come_later"
    column: str

    @property
    def message(self) -> str:
        return (
            f"{self.subject} seems to follow from the treatment or the outcome, so its groups "
            "cannot be compared. Choose a column that was known before the decision."
        )


class GroupsTooSmall(Finding, frozen=True):
    code = "group_too_small"
    column: str
    groups: tuple[str, ...]
    fewest_held_out: int
    fewest_following: int

    @property
    def message(self) -> str:
        who = f"some groups of {self.subject}"
        if self.groups:
            who = f"those whose {self.subject} is {listed(self.groups, 6)}"
        return (
            f"Too few people to judge how the rule serves {who}. A group needs "
            f"{self.fewest_held_out} held-out people (or clusters), {self.fewest_following} of "
            "whom got the treatment that the rule advises."
        )

    def shareable(self) -> Self:
        return replace(self, groups=())


class SeenBefore(Finding, frozen=True):
    code = "training_rows"
    severity = "serious"

    @property
    def message(self) -> str:
        return (
            "Many of these people, or all, are those that the rule was learned from, so the "
            "figures flatter it. Check it on people it has never seen."
        )


class MaybeSeenBefore(Finding, frozen=True):
    code = "maybe_training_rows"

    @property
    def message(self) -> str:
        return (
            "Are these all new people? The rule cannot tell from this table. If it was learned "
            "from some of them, the figures flatter it."
        )


class NoCluster(Finding, frozen=True):
    code = "no_cluster"
    column: str

    @property
    def message(self) -> str:
        return f"The table has no “{self.column}”, so its people are taken to be independent."
