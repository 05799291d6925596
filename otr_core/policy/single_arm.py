"""The rule that does not personalize."""

import numpy as np
from msgspec.structs import replace

from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.rules.stage import StageRule
from otr_core.scoring.scores import Scores


def single_arm_stage(rule: StageRule, scores: Scores, arm: int) -> StageRule:
    """`arm` for everyone whom the user did not bar from it, with each arm's mean as its result."""
    means = np.average(scores.doubly_robust, axis=0, weights=scores.units.weight)
    bars = tuple(bar for bar in rule.bars if not bar.learned)
    needed = sorted({rule.encoder.names.index(c.column) for bar in bars for c in bar.when})
    # An arm with a better mean, passed over for its cost or its few seats, is priced out.
    excess = means - means[arm]
    prices = np.where((excess >= 0) & (np.arange(len(means)) != arm), 2 * excess + 1e-12, 0)
    return replace(
        rule,
        encoder=rule.encoder.select(needed),
        model=Model(len(means), (Part(Linear.constant(means), name="One arm for all"),)),
        prices=prices,
        seat_prices=0 * prices,
        bars=bars,
        calibration=None,
    )
