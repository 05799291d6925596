"""Whatever chooses arms at one stage of a study. `rows` are positions in that study."""

from typing import NamedTuple, Protocol

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.rules.stage import StageRule
from otr_core.tables.study import Stage


class Decider(Protocol):
    def decide(self, rows: Ints) -> tuple[Ints, Floats]:
        """Each person's arm, and the (rows, arms) predicted responses."""

    def allowed(self, rows: Ints) -> Bools:
        """(rows, arms) who is eligible for what."""


class Learned(NamedTuple):
    """A rule learned from some of the study's rows, so that it reads them as they are coded."""

    rule: StageRule
    stage: Stage

    def decide(self, rows: Ints) -> tuple[Ints, Floats]:
        return self.rule.decide(self.stage.take(rows).rule_x)[:2]

    def allowed(self, rows: Ints) -> Bools:
        return self.rule.allowed(self.stage.rule_x[rows])


class Prescribed(NamedTuple):
    """The decisions of a rule from elsewhere, already made for every row."""

    arm: Ints
    predicted: Floats  # (rows, arms) NaN where the rule predicts nothing
    eligible: Bools

    def decide(self, rows: Ints) -> tuple[Ints, Floats]:
        return self.arm[rows], self.predicted[rows]

    def allowed(self, rows: Ints) -> Bools:
        return self.eligible[rows]
