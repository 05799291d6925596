"""What treating by predicted benefit is worth, as the least benefit worth treating for rises."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats
from otr_core.evidence.ranking import Ranking


def net_benefit(ranking: Ranking, thresholds: Floats) -> pd.DataFrame:
    """A decision curve on held-out people, with thresholds in the outcome's units.

    Each person treated costs the threshold. `estimate` treats those predicted to gain more, and
    `everyone` treats all; both are per person, against treating nobody.
    """
    size, units, rows = abs(ranking.scale.factor), ranking.units, []
    for threshold in thresholds:
        treated, net = size * ranking.predicted > threshold, size * ranking.benefit - threshold
        found, share = (
            units.mean(treated * net).interval(),
            np.average(treated, weights=units.weight),
        )
        own = found.estimate, found.low, found.high
        rows.append((threshold, int(treated.sum()), share, *own, units.mean(net).value))
    columns = ["threshold", "people", "share", "estimate", "low", "high", "everyone"]
    return pd.DataFrame(rows, columns=columns)
