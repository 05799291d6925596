"""What a budget buys on held-out people: by the rule, at random, or worst outlook first."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.units import Units
from otr_core.evidence.held_out import Advised
from otr_core.rules.outcome import Scale

POINTS = 21


def budget_curves(
    advised: Advised, units: Units, scale: Scale, allowed: Bools, costs: Floats, base: int
) -> pd.DataFrame:
    """Rows of strategy, spend per person, and the gain over giving everyone the `base` arm.

    `costs` (arms,) is what each arm spends beyond the base. The two simple strategies hand out the
    one arm that is predicted to do most for its cost.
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
        arm = (predicted - rate * costs).argmax(1)
        add("By the rule", costs[arm], benefit[everyone, arm])

    arm = np.flatnonzero(costs > 0)[np.where(np.isinf(per_cost), 0, per_cost).mean(0).argmax()]
    by_block = pd.Series(advised.predicted[:, base]).groupby(advised.block)
    outlook = by_block.rank(method="first", pct=True).to_numpy()
    for share in np.linspace(0, 1, POINTS):
        for strategy, chosen in (("At random", share), ("Worst outlook first", outlook <= share)):
            served = chosen * allowed[:, arm]
            add(strategy, served * costs[arm], served * benefit[:, arm])
    table = pd.DataFrame(rows, columns=["strategy", "spend", "estimate", "low", "high"])
    return table.drop_duplicates(["strategy", "spend"]).reset_index(drop=True)
