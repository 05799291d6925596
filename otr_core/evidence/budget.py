"""What a budget buys on held-out people: by the rule, at random, or worst outlook first."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.units import Units
from otr_core.evidence.held_out import Advised
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Capacity

POINTS = 21
MOST_ROUNDS = 10  # per seat limit; those who move can overfill another program


def budget_curves(
    advised: Advised,
    units: Units,
    scale: Scale,
    allowed: Bools,
    costs: Floats,
    base: int,
    seats: Capacity | None,
) -> pd.DataFrame:
    """Rows of strategy, spend per person, and the gain over giving everyone the `base` arm.

    `costs` (arms,) is what each arm spends beyond the base. The two simple strategies hand out the
    one arm that is predicted to do most for its cost. `seats` go to those predicted to gain most,
    or to those whom a simple strategy takes first.
    """
    everyone = np.arange(len(units))
    predicted = np.where(allowed, advised.predicted - advised.predicted[:, [base]], -np.inf)
    predicted[:, base] = 0
    benefit = advised.doubly_robust - advised.doubly_robust[:, [base]]
    rows = []

    def add(strategy: str, spent: Floats, gained: Floats) -> None:
        gain = scale.gain(units.mean(gained))
        rows.append((strategy, units.mean(spent).value, gain.estimate, gain.low, gain.high))

    per_cost = predicted[:, costs > 0] / costs[costs > 0]
    useful = per_cost.max(1)[per_cost.max(1) > 0]
    rates = np.quantile(useful, np.linspace(1, 0, POINTS)) * (1 + 1e-9) if len(useful) else []
    for rate in [*rates, 0]:
        net = predicted - rate * costs
        arm = net.argmax(1) if seats is None else _seated(net, units.weight, seats, base)
        add("By the rule", costs[arm], benefit[everyone, arm])

    arm = np.flatnonzero(costs > 0)[np.where(np.isinf(per_cost), 0, per_cost).mean(0).argmax()]
    by_block = pd.Series(advised.predicted[:, base]).groupby(advised.block)
    outlook = by_block.rank(method="first", pct=True).to_numpy()
    for share in np.linspace(0, 1 if seats is None else seats.per_arm[arm], POINTS):
        for strategy, chosen in (("At random", share), ("Worst outlook first", outlook <= share)):
            served = chosen * allowed[:, arm]
            add(strategy, served * costs[arm], served * benefit[:, arm])
    table = pd.DataFrame(rows, columns=["strategy", "spend", "estimate", "low", "high"])
    return table.drop_duplicates(["strategy", "spend"]).reset_index(drop=True)


def _seated(net: Floats, weight: Floats, seats: Capacity, base: int) -> Ints:
    """Whoever gains least from a full program moves to their next best arm, until none is full.

    Clearing prices would leave seats empty where people are tied, as in a tree's leaf.
    """
    net, arm = net.copy(), net.argmax(1)
    for _ in range(MOST_ROUNDS * len(seats.share)):
        demand = weight @ seats.counted[arm] / weight.sum()
        limit = int((demand - seats.share).argmax())
        inside = seats.counted[:, limit] & (np.arange(net.shape[1]) != base)
        wanting = np.flatnonzero(inside[arm])
        lead = net[wanting, arm[wanting]] - net[wanting][:, ~inside].max(1)
        wanting = wanting[np.argsort(-lead, kind="stable")]
        unseated = wanting[weight[wanting].cumsum() > seats.share[limit] * weight.sum()]
        if not len(unseated):
            break
        net[np.ix_(unseated, inside)] = -np.inf
        arm = net.argmax(1)
    return arm
