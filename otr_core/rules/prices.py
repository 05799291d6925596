"""Turns a largest share per arm into a price per arm."""

import numpy as np

from otr_core.basics.arrays import Floats

MOST_ROUNDS = 60


def clearing_prices(net: Floats, weight: Floats, capacity: Floats) -> Floats:
    """The lowest prices at which each arm is the best for at most its share of the people.

    `net` is (people, arms), −∞ where closed. As in an auction, each overfull arm in turn raises
    its price just enough.
    """
    prices, room = np.zeros(len(capacity)), capacity * weight.sum() * (1 + 1e-12)
    finite = net[np.isfinite(net)]
    nudge = 1e-9 * (float(np.ptp(finite)) or 1)
    for _ in range(MOST_ROUNDS):
        before = prices.copy()
        for arm in np.flatnonzero(capacity < 1):
            others = np.delete(net - prices, arm, axis=1).max(1)
            lead = net[:, arm] - others
            keen = np.flatnonzero(lead >= prices[arm])
            keen = keen[np.argsort(-lead[keen])]
            beyond = lead[keen[weight[keen].cumsum() > room[arm]]]
            beyond = beyond[np.isfinite(beyond)]  # no price deters those with no other arm
            if len(beyond):
                prices[arm] = beyond[0] + nudge
        if np.array_equal(prices, before):
            break
    return prices
