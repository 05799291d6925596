"""The rule for one decision. `StageRule.decide` is the only place where an arm gets chosen."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.limits import MAX_ARMS
from otr_core.basics.spec import Condition
from otr_core.rules.checks import require
from otr_core.rules.encoder import Encoder
from otr_core.rules.model import Model
from otr_core.rules.trees import LEAF


class Bar(Struct, frozen=True):
    """An arm that is closed to those who meet all of the conditions."""

    arm: int
    when: tuple[Condition, ...]
    reason: str
    learned: bool  # from a lack of past cases; otherwise the user forbade it


class Calibration(Struct, frozen=True, eq=False):
    """For each pair of arms, the line from predicted to held-out advantage, with its error.

    All arrays are (arms, arms). At a prediction `shift` above the `centre`, the line stands at
    level + slope × shift, and its 95% half-width is √(c₀ + 2 c₁ shift + c₂ shift²).
    """

    centre: Floats
    level: Floats
    slope: Floats
    reach: Floats  # (3, arms, arms) c₀, c₁, c₂

    def interval(self, first: Ints, second: Ints, predicted: Floats) -> tuple[Floats, Floats]:
        """For the mean advantage of people with this prediction.

        It spans both the prediction and the line, as the line was fitted to the folds' rules.
        """
        pair = first * len(self.centre) + second
        shift = predicted - self.centre.take(pair)
        line = self.level.take(pair) + self.slope.take(pair) * shift
        constant, cross, square = (part.take(pair) for part in self.reach)
        reach = np.sqrt(np.maximum(constant + shift * (2 * cross + shift * square), 0))
        return np.minimum(line, predicted) - reach, np.maximum(line, predicted) + reach


class Decision(NamedTuple):
    arm: Ints  # (people,)
    response: Floats  # (people, arms) the model's prediction
    net: Floats  # (people, arms) less prices, and −∞ where the arm is closed


class StageRule(Struct, frozen=True, eq=False):
    treatment: tuple[str, ...]  # the training table's columns, by their labels
    arms: tuple[str, ...]
    reference: int
    encoder: Encoder  # the model's covariates, then any that only bars read
    model: Model
    # In response units: the cost, the price of a scarce seat and the smallest worthwhile benefit.
    prices: Floats
    seat_prices: Floats  # the part of `prices` that keeps an arm within its capacity
    bars: tuple[Bar, ...] = ()
    calibration: Calibration | None = None

    def decide(self, x: Floats) -> Decision:
        """The open arm with the best expected response after prices; ties go to the reference."""
        response = self.model.predict(x)
        allowed = self.allowed(x)
        if (tree := self.model.tree) is not None and not (tree.counts > 0).all():
            allowed = _narrowed(allowed, (tree.counts > 0)[tree.leaves(x)[0]])
        net = np.where(allowed, response - self.prices, -np.inf)
        arm = net.argmax(1)
        arm[net[:, self.reference] >= net[np.arange(len(x)), arm]] = self.reference
        return Decision(arm, response, net)

    def allowed(self, x: Floats) -> Bools:
        """(people, arms) not barred. Learned bars yield where they would leave no arm."""
        by_user, by_data = np.ones((2, len(x), len(self.arms)), bool)
        for bar in self.bars:
            (by_data if bar.learned else by_user)[:, bar.arm] &= ~self.encoder.meets(bar.when, x)
        return _narrowed(by_user, by_data) if self.bars else by_user

    @property
    def used(self) -> list[int]:
        """The inputs that can change the advice."""
        tree = self.model.tree
        if tree is None:
            return list(range(len(self.encoder.inputs)))
        barring = [self.encoder.names.index(c.column) for bar in self.bars for c in bar.when]
        return sorted({*tree.feature[tree.feature != LEAF].tolist(), *barring})

    def check(self) -> None:
        """Raise ValueError unless deciding is safe."""
        arms = len(self.arms)
        require(len(set(self.arms)) == arms == self.model.arms > 1, "the arms do not match")
        require(arms <= MAX_ARMS, "it has too many arms")
        require(0 <= self.reference < arms, "the reference is not an arm")
        require(self.prices.shape == self.seat_prices.shape == (arms,), "an arm lacks a price")
        self.encoder.check()
        self.model.check(len(self.encoder.inputs))
        if (tree := self.model.tree) is not None:
            require(tree.counts.shape[1] == arms, "a tree lacks an arm")
        for bar in self.bars:
            require(0 <= bar.arm < arms, "a bar closes an unknown arm")
            require({c.column for c in bar.when} <= set(self.encoder.names), "a bar lacks an input")
            self.encoder.meets(bar.when, np.empty((0, len(self.encoder.inputs))))
        require(len({b.arm for b in self.bars if not b.learned}) < arms, "all arms can be barred")
        if (lines := self.calibration) is not None:
            shapes = {lines.centre.shape, lines.level.shape, lines.slope.shape}
            whole = shapes == {(arms, arms)} and lines.reach.shape == (3, arms, arms)
            require(whole, "the calibration lacks an arm")


def _narrowed(allowed: Bools, further: Bools) -> Bools:
    both = allowed & further
    return np.where(both.any(1, keepdims=True), both, allowed)
