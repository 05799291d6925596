"""Fills a hard number of seats: a transportation problem, solved exactly."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy import sparse
from scipy.optimize import linprog

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Label
from otr_core.rules import advice
from otr_core.rules.arms import arm_index
from otr_core.rules.outcome import Scale
from otr_core.rules.prices import clearing_prices
from otr_core.rules.stage import StageRule

UNDECIDED_AT_FIRST = 2000
INFEASIBLE = 2  # linprog's status


def allocation(
    rule: StageRule, scale: Scale, headline: str, people: pd.DataFrame, seats: Mapping[Label, int]
) -> pd.DataFrame:
    """Per person: the arm given, and the full arm they wait for, in order of what it would add."""
    limits = np.full(len(rule.arms), np.inf)
    for label, count in seats.items():
        if not isinstance(count, int | float | np.number) or not count >= 0 or count % 1:
            raise InputError(f"The seats in “{label}” must be a whole number, 0 or more.")
        limits[arm_index(label, rule.arms, "seats")] = count
    # A stated number of seats takes the place of that arm's capacity price.
    rule = replace(rule, prices=rule.prices - np.where(np.isinf(limits), 0, rule.seat_prices))
    cohort = advice.read_cohort(rule.encoder, people)
    x, unfamiliar = advice.readable(cohort)
    wish, response, net = advice.checked_decision(rule, x)
    given, everyone = best_assignment(net, limits), np.arange(len(x))
    forgone = abs(scale.factor) * (net[everyone, wish] - net[everyone, given])
    waits = forgone > 0
    place = pd.Series(forgone).where(waits).groupby(wish).rank(method="first", ascending=False)
    columns = {
        "verdict": advice.texts([headline], np.zeros(len(x), np.int64)),
        "recommended": advice.texts(list(rule.arms), given),
        "expected": scale.outcomes(response[everyone, given]),
        "waiting_for": advice.texts([*rule.arms, ""], np.where(waits, wish, len(rule.arms))),
        "waiting_place": place.astype("Int64").array,
        "benefit_forgone": forgone,
        "flags": advice.flags(rule, x, unfamiliar),
    }
    return advice.for_everyone(columns, rule.encoder, cohort, people.index)


def best_assignment(net: Floats, limits: Floats) -> Ints:
    """The arm of each person that maximizes total `net` (people, arms; −∞ is closed).

    Approximate prices settle most people, and HiGHS places the rest. Its dual prices then prove
    the settled ones right, or more people are handed to it.
    """
    people, arms = net.shape
    wish = net.argmax(1)
    if (np.bincount(wish, minlength=arms) <= limits).all():
        return wish
    if limits.sum() < people:
        raise InputError(
            f"There are {limits.sum():,.0f} seats for {people:,} people. Leave one arm unlimited."
        )
    net = net - net.max(1, keepdims=True)
    net /= -net[np.isfinite(net)].min() or 1
    priced = net - clearing_prices(net, np.ones(people), np.minimum(limits / people, 1))
    given, ranked = priced.argmax(1), np.sort(priced, axis=1)
    closest = np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable")
    undecided, size = np.zeros(people, bool), UNDECIDED_AT_FIRST
    while True:
        undecided[closest[:size]] = True
        left = limits - np.bincount(given[~undecided], minlength=arms)
        solved = _transport(net[undecided], left)
        if solved is not None:
            given[undecided], prices = solved
            regret = (net - prices).max(1) - (net - prices)[np.arange(people), given]
            wrong = ~undecided & (regret > 1e-9)
            if not wrong.any():
                return given
        elif undecided.all():
            raise InputError("The seats are too few for the people who may have no other arm.")
        size *= 2


def _transport(net: Floats, limits: Floats) -> tuple[Ints, Floats] | None:
    """The best assignment and each arm's dual price, or None if the seats do not suffice."""
    # People with the same values, as in one leaf of a tree, are one source.
    kinds, kind, sizes = np.unique(net, axis=0, return_inverse=True, return_counts=True)
    source, arm = np.nonzero(np.isfinite(kinds))
    flows, limited = np.arange(len(arm)), np.flatnonzero(np.isfinite(limits))
    ones = np.ones(len(arm))
    solution = linprog(
        -kinds[source, arm],
        A_ub=sparse.csr_array((ones, (arm, flows)), (len(limits), len(arm)))[limited],
        b_ub=limits[limited],
        A_eq=sparse.csr_array((ones, (source, flows))),
        b_eq=sizes,
        method="highs-ds",  # a simplex solution is a vertex, and so in whole people
        options={"dual_feasibility_tolerance": 1e-10},
    )
    if solution.status == INFEASIBLE:
        return None
    given, prices = np.empty(len(net), np.int64), np.zeros(len(limits))
    given[np.argsort(kind, kind="stable")] = np.repeat(arm, solution.x.round().astype(np.int64))
    prices[limited] = -solution.ineqlin.marginals
    return given, prices
