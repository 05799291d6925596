"""What the arms did for those who took part, which is what a program's evaluator is asked."""

from collections.abc import Sequence

import numpy as np

from otr_core.basics.estimate import Estimate
from otr_core.basics.lopsided import Followers
from otr_core.evidence.arm_means import OutcomeShape
from otr_core.scoring.crossfit import ScoredStudy, rarity_limits

MOST_UNMATCHED = 0.05  # of those who took part


def mean_among(scored: ScoredStudy, takers: Sequence[int], arm: int) -> Estimate:
    """E[response under `arm` | got one of the arms `takers`], doubly robust; for one decision."""
    scores, units = scored.last, scored.study.units
    took, expected = np.isin(scores.arm, takers), scores.predictions[:, arm]
    odds = scores.propensities[:, takers].sum(1) / scores.propensities[:, arm]
    stands_for = (scores.arm == arm) * odds
    terms = took * expected + stands_for * (scores.response - expected)
    share = np.average(took, weights=units.weight)
    value = np.average(terms, weights=units.weight) / share
    mean = units.estimate(value, (terms - value * took) / share)
    followers = Followers.of(units.weight * scored.completeness * stands_for, units.cluster)
    return OutcomeShape.of(scores).around(mean, followers)


def effects_on_treated(scored: ScoredStudy) -> dict[str, Estimate]:
    """Each arm's response minus the reference's, among those who got that arm."""
    stage = scored.study.stages[0]
    return {
        label: mean_among(scored, [arm], arm) - mean_among(scored, [arm], stage.reference)
        for arm, label in enumerate(stage.arms)
        if arm != stage.reference
    }


def treated_have_matches(scored: ScoredStudy) -> bool:
    """Whether nearly all who took part could have had any arm. The others need not."""
    stage, chances = scored.study.stages[0], scored.propensities[0]
    unmatched = (chances < rarity_limits(chances))[stage.arm != stage.reference]
    return bool(unmatched.any(1).mean() <= MOST_UNMATCHED)
