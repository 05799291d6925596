"""How predicted advantages compared with held-out ones; the source of one person's interval."""

from itertools import combinations

import numpy as np

from otr_core.basics.units import Units
from otr_core.evidence.held_out import Advised
from otr_core.rules.stage import Calibration


def calibrate(advised: Advised, units: Units) -> Calibration | None:
    """Regress each pair's held-out score difference on its predicted advantage."""
    if units.clusters < 4:
        return None
    arms = advised.predicted.shape[1]
    centre, level, slope = np.zeros((3, arms, arms))
    reach = np.zeros((3, arms, arms))
    for pair in combinations(range(arms), 2):
        predicted = advised.predicted[:, pair[0]] - advised.predicted[:, pair[1]]
        observed = advised.doubly_robust[:, pair[0]] - advised.doubly_robust[:, pair[1]]
        centre[pair] = np.average(predicted, weights=units.weight)
        mean, shift = units.mean(observed), predicted - centre[pair]
        variance = np.average(shift**2, weights=units.weight)
        # Predictions that hardly vary say nothing of the slope, which then stays near 1, give or
        # take 1. This is a normal prior, worth next to nothing beside informative data.
        prior = mean.se**2 + 1e-300
        steepness = (np.average(shift * observed, weights=units.weight) + prior) / (
            variance + prior
        )
        residual = observed - mean.value - steepness * shift
        height = units.estimate(mean.value, residual)
        tilt = units.estimate(steepness, shift * residual / (variance + prior))
        interval = height.interval()
        multiple = ((interval.high - interval.estimate) / interval.se) ** 2 if interval.se else 0.0
        tilt_variance = tilt.se**2 + (prior / (variance + prior)) ** 2
        level[pair], slope[pair] = mean.value, steepness
        spread = height.se**2, height.influence @ tilt.influence, tilt_variance
        reach[:, pair[0], pair[1]] = multiple * np.array(spread)
    flipped = reach.transpose(0, 2, 1) * np.array([1, -1, 1])[:, None, None]
    return Calibration(centre - centre.T, level - level.T, slope + slope.T, reach + flipped)
