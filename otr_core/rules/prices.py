"""Turns largest shares into prices."""

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.rules.programs import Capacity

FREE_ROUNDS = 12
MOST_ROUNDS = 72


def clearing_prices(net: Floats, weight: Floats, capacity: Capacity) -> Floats:
    """(limits,) prices at which each limit's arms are the best for at most its share of the people.

    `net` is (people, arms), −∞ where closed, and an arm pays for every limit that it counts toward.
    As in an auction, each limit in turn takes the lowest price at which it holds. One program's
    price can free seats in another, so prices may fall at first; then they only rise.
    """
    counted = capacity.counted
    prices, room = np.zeros(len(capacity.share)), capacity.share * weight.sum() * (1 + 1e-12)
    nudge = 1e-9 * (float(np.ptp(net[np.isfinite(net)])) or 1)
    overlapping = (counted.sum(1) > 1).any()
    for turn in range(MOST_ROUNDS):
        before = prices.copy()
        for limit, arms in enumerate(counted.T):
            if overlapping and turn < FREE_ROUNDS:
                prices[limit] = 0
            priced = net - counted @ prices
            lead = priced[:, arms].max(1) - priced[:, ~arms].max(1, initial=-np.inf)
            keen = np.flatnonzero(lead >= 0)
            keen = keen[np.argsort(-lead[keen])]
            beyond = lead[keen[weight[keen].cumsum() > room[limit]]]
            beyond = beyond[np.isfinite(beyond)]  # no price deters those with no other arm
            if len(beyond):
                prices[limit] += beyond[0] + nudge
            if turn >= 2 * FREE_ROUNDS and len(beyond):
                nudge *= 1.5  # or two limits could hand one person back and forth without end
        if np.array_equal(prices, before):
            break
    return prices
