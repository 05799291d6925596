"""What a rule's predicted benefits rest on. This describes the rule; it proves no effect."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.rules.model import Model
from otr_core.rules.stage import StageRule

PREDICTIONS = 60_000  # in all, shared among the covariates
FEWEST_PEOPLE, MOST_PEOPLE = 200, 4000


def benefit_drivers(rule: StageRule, x: Floats, weight: Floats) -> pd.DataFrame:
    """A row per input that matters, the strongest first, from swapping its values between people.

    `share` is its part of the variation in the differences between arms (its total Sobol index,
    scaled so that the shares add up to 1); what shifts all arms alike counts for nothing.
    `advice_changes` is the share of people whose recommended arm the swap changes.
    """
    used = rule.used
    count = np.clip(PREDICTIONS // max(len(used), 1), FEWEST_PEOPLE, MOST_PEOPLE)
    people, donors = x[Run().rng("drivers").choice(len(x), (2, count), p=weight / weight.sum())]
    before, rows = rule.decide(people), []
    rounding = (1e-9 * np.abs(before.response).max()) ** 2
    for column in used:
        swapped = people.copy()
        swapped[:, column] = donors[:, column]
        after = rule.decide(swapped)
        moved = float((after.response - before.response).var(axis=1).mean())
        changed = float((after.arm != before.arm).mean())
        if moved > rounding or changed:
            rows.append((rule.encoder.names[column], moved * (moved > rounding), changed))
    table = pd.DataFrame(rows, columns=["covariate", "share", "advice_changes"])
    table["share"] /= table.share.sum() or 1
    return table.sort_values(["share", "advice_changes"], ascending=False, ignore_index=True)


def reliance(model: Model) -> dict[str, float]:
    """Each named member's share of an ensemble, the largest first."""
    weights: dict[str, float] = {}
    for part in sorted(model.parts, key=lambda part: -part.weight):
        if part.name:
            weights.setdefault(part.name, part.weight)
    total = sum(weights.values())
    return {name: weight / total for name, weight in weights.items() if weight > 0.001 * total}
