"""Findings that a rule gives of itself: how it was learned, and whom it does not fit."""

from typing import Literal

from otr_core.findings.base import Finding, Note


class Kept(Finding, frozen=True):
    """A finding that a rule keeps in its words. Only shareable ones are ever kept."""

    kept: Note

    @property
    def code(self) -> str:  # type: ignore[override]
        return self.kept.code

    @property
    def severity(self) -> str:  # type: ignore[override]
        return self.kept.severity

    @property
    def message(self) -> str:
        return self.kept.message

    @property
    def columns(self) -> tuple[str, ...]:
        return self.kept.columns


class ArmClosed(Finding, frozen=True):
    code = "arm_closed"
    severity = "info"
    arm: str
    reason: str  # as the rule keeps it
    inputs: tuple[str, ...]

    @property
    def message(self) -> str:
        return f"“{self.arm}” is not always recommended: {self.reason}."

    @property
    def columns(self) -> tuple[str, ...]:
        return self.inputs


class Drift(Finding, frozen=True):
    code = "drift"
    column: str
    measure: Literal["mean", "share"]
    now: str
    before: str | None  # None for values that training never saw
    value: str = ""  # whose share it is

    @property
    def message(self) -> str:
        how = f"averages {self.now}"
        if self.measure == "share":
            how = f"is {self.value} for {self.now} of them"
        if self.before is not None:
            how += f", against {self.before}"
        return f"These people differ from those the rule learned from: “{self.column}” {how}."


class NoSplit(Finding, frozen=True):
    code = "tree_no_split"
    severity = "info"

    @property
    def message(self) -> str:
        return "In cross-validation no tree did clearly better than one treatment for everyone."


class SplitForSeats(Finding, frozen=True):
    code = "tree_split_for_seats"
    severity = "info"
    depth: int

    @property
    def message(self) -> str:
        return (
            "After the search, a branch too large for the seats left was split again, so that "
            f"they do not go empty. The tree has a depth of {self.depth}, which can be more than "
            "was asked for."
        )


class _TreeSearch(Finding, frozen=True):
    depth: int
    min_leaf: int
    cross_validated: bool

    @property
    def trees(self) -> str:
        return f"tree of depth {self.depth} with at least {self.min_leaf:,} people per leaf"

    @property
    def depth_chosen(self) -> str:
        chosen = " The depth was chosen by cross-validation, and each leaf paid a small penalty."
        return chosen if self.cross_validated else ""


class ExactSearch(_TreeSearch, frozen=True):
    code = "tree_exact"
    severity = "info"

    @property
    def message(self) -> str:
        return (
            f"The search was exact: no {self.trees} scores better on the training rows."
            f"{self.depth_chosen}"
        )


class GridSearch(_TreeSearch, frozen=True):
    code = "tree_on_grid"
    severity = "info"
    grid: int | None

    @property
    def message(self) -> str:
        tried = f"at most {self.grid:,} groups of values per column, and " if self.grid else ""
        return (
            f"The search was exact on a grid: this is the best {self.trees} among those that use "
            f"{tried}only the most promising sets of any category with many levels."
            f"{self.depth_chosen}"
        )


class StoppedSearch(_TreeSearch, frozen=True):
    code = "tree_stopped_early"

    @property
    def message(self) -> str:
        return (
            f"The search was stopped early, so a better {self.trees} may exist. Allow more time, "
            f"or use fewer columns or a smaller depth.{self.depth_chosen}"
        )


class NotReweighted(Finding, frozen=True):
    code = "group_dro_unused"
    severity = "info"

    @property
    def message(self) -> str:
        return (
            "Reweighting did not measurably help the worst-served group in cross-validation, so "
            "the rule was learned without it."
        )


class Reweighted(Finding, frozen=True):
    code = "group_dro_used"
    severity = "info"
    fall: float  # the share by which the worst group's loss fell

    @property
    def message(self) -> str:
        return (
            "The groups were reweighted. In cross-validation, that lowered the worst-served "
            f"group's loss by {self.fall:.0%}."
        )
