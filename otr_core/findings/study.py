"""Findings about the rows and columns of a study, known before any fit."""

from typing import Literal, NamedTuple, Self

from msgspec.structs import replace

from otr_core.basics.rounding import plain
from otr_core.findings.base import LEAST_COUNT, Finding
from otr_core.findings.words import listed, rows_are


class LeftOut(Finding, frozen=True):
    """Rows that take no part, for one reason."""

    code = "rows_excluded"
    count: int | None

    @property
    def reason(self) -> str:
        raise NotImplementedError

    @property
    def message(self) -> str:
        return f"{rows_are(self.count)} left out: {self.reason}."

    def shareable(self) -> Self:
        # With the report's other counts, even a large one could give a small one away.
        return replace(self, count=None)


class Filtered(LeftOut, frozen=True):
    column: str
    condition: str | None  # in words
    private: bool  # whether its values could point to a few people

    @property
    def reason(self) -> str:
        if self.condition is None:
            return f"outside a filter on “{self.column}”"
        return f"outside the filter ({self.condition})"

    def shareable(self) -> Self:
        return replace(self, count=None, condition=None if self.private else self.condition)


class BlankRole(LeftOut, frozen=True):
    role: Literal["treatment", "cluster", "weight"]
    names: tuple[str, ...]

    @property
    def reason(self) -> str:
        held = "0 or blank" if self.role == "weight" else "blank"
        return f"the {self.role} {listed(self.names)} is {held}"


class Hidden(LeftOut, frozen=True):
    @property
    def reason(self) -> str:
        return "hidden in the sheet"


class Totals(LeftOut, frozen=True):
    @property
    def reason(self) -> str:
        return "a total or another summary of rows, not a person"


class Joined(LeftOut, frozen=True):
    code = "rows_joined"
    severity = "info"

    @property
    def reason(self) -> str:
        return "joined with an earlier row of the same person"


class TinyArm(LeftOut, frozen=True):
    code = "tiny_arm"
    arms: tuple[str, ...]
    fewest: int

    @property
    def reason(self) -> str:
        if not self.arms:
            return "their arm is too small to ever recommend it"
        return (
            f"the arm {listed(self.arms)} has fewer than {self.fewest} people with an outcome, "
            "too few to ever recommend it"
        )

    def shareable(self) -> Self:
        return replace(self, count=None, arms=())


class IdCovariate(Finding, frozen=True):
    code = "id_covariate"
    column: str

    @property
    def message(self) -> str:
        return f"{self.subject} is left out of the covariates: it looks like an ID or free text."


class ConstantCovariate(Finding, frozen=True):
    code = "constant_covariate"
    column: str

    @property
    def message(self) -> str:
        return f"{self.subject} is left out of the covariates: it is constant."


class SparseCovariate(Finding, frozen=True):
    code = "sparse_covariate"
    column: str

    @property
    def message(self) -> str:
        return (
            f"{self.subject} is left out of the covariates: fewer than {LEAST_COUNT} people have "
            "a value of their own in it, and the rule would give those away."
        )


class SmallLevels(Finding, frozen=True):
    code = "small_levels"
    severity = "info"
    column: str
    unnamed: int  # levels
    pooled: bool

    @property
    def message(self) -> str:
        parts = []
        if self.pooled:
            parts.append(f"The small levels of {self.subject} are adjusted for by partial pooling.")
        if self.unnamed:
            parts.append(
                f"The rule does not name the levels of {self.subject} that fewer than "
                f"{LEAST_COUNT} people have, and advises those people as if it were blank."
            )
        return " ".join(parts)


class KeptTogether(Finding, frozen=True):
    code = "repeated_people"
    severity = "info"
    column: str | None

    @property
    def message(self) -> str:
        sign = "the same covariates" if self.column is None else f"the same {self.subject}"
        return (
            f"Rows with {sign} seem to be one person's. They stay together in every split, and "
            "count as one cluster in every interval."
        )


class UnknownFollowUp(Finding, frozen=True):
    code = "missing_outcomes"
    column: str
    count: int | None

    @property
    def message(self) -> str:
        return (
            f"{rows_are(self.count)} without a time or an event. They count as followed for no "
            "time, which assumes that the covariates explain who is missing."
        )

    def shareable(self) -> Self:
        return replace(self, count=None)


class SmallArms(Finding, frozen=True):
    code = "small_arm"
    treatment: tuple[str, ...]
    arms: tuple[str, ...]
    limit: int

    @property
    def message(self) -> str:
        return f"Fewer than {self.limit} people got {listed(self.arms)}; estimates there are rough."


class MissingInArm(NamedTuple):
    arm: str
    missing: int
    people: int


class MissingOutcomes(Finding, frozen=True):
    code = "missing_outcomes"
    column: str
    arms: tuple[MissingInArm, ...]

    @property
    def message(self) -> str:
        start = "Some outcomes are missing"
        if self.arms:
            each = ", ".join(f"{arm}: {missing} of {size}" for arm, missing, size in self.arms)
            start = f"{sum(arm.missing for arm in self.arms):,} outcomes are missing ({each})"
        return (
            f"{start}. Similar people who have one stand in for them, which assumes that the "
            "covariates explain who is missing."
        )

    def shareable(self) -> Self:
        return replace(self, arms=())


class FewClusters(Finding, frozen=True):
    code = "few_clusters"
    column: str
    clusters: int

    @property
    def message(self) -> str:
        return f"There are only {self.clusters} clusters, so intervals are rough."


class HorizonChosen(Finding, frozen=True):
    code = "horizon_chosen"
    severity = "info"
    column: str
    horizon: float

    @property
    def message(self) -> str:
        return f"The horizon is {plain(self.horizon)}, to which all arms are well followed."


class ReadAsAmount(Finding, frozen=True):
    code = "numeric_codes"
    severity = "info"
    column: str
    low: float
    high: float

    @property
    def message(self) -> str:
        return (
            f"{self.subject} is read as an amount from {self.low:.0f} to {self.high:.0f}. If "
            "those are codes for categories, change its kind to category."
        )


class OutcomeCopy(Finding, frozen=True):
    code = "outcome_copy"
    column: str

    @property
    def message(self) -> str:
        return (
            f"{self.subject} predicts the outcome almost perfectly. Keep it only if it was known "
            "before the decision."
        )


class FollowsTreatment(Finding, frozen=True):
    code = "follows_treatment"
    column: str
    arm: str

    @property
    def message(self) -> str:
        return (
            f"{self.subject} never varies among those who got “{self.arm}”. If it was recorded "
            "after the decision, such as taking part, remove it."
        )


class Imbalance(Finding, frozen=True):
    code = "imbalance"
    covariates: tuple[str, ...]

    @property
    def message(self) -> str:
        return (
            f"The arms differ in {self.subject} more than randomizing explains. Check "
            "that each was recorded before treatment, and that the chances were the same for "
            "everyone."
        )

    @property
    def columns(self) -> tuple[str, ...]:
        return self.covariates
