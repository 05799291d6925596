"""How strong an unmeasured confounder would have to be to explain a result away."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

from otr_core.basics.arrays import Floats, Rows
from otr_core.evidence.working_models import Design
from otr_core.scoring.crossfit import rarity_limits
from otr_core.scoring.scores import Scores

ROWS_TO_COMPARE = 20_000
MOST_LEFT_OUT = 8


def robustness_value(strength: float) -> float:
    """The share of the unexplained variation, in both the outcome and the treatment, that makes a
    bias of `strength` = |effect| / (σ ν) possible."""
    return float((np.sqrt(strength**4 + 4 * strength**2) - strength**2) / 2)


class Unexplained(NamedTuple):
    outcome: float  # σ², the mean squared outcome residual
    treatment: (
        float  # ν², the mean squared weight on that residual, debiased where that is positive
    )

    @classmethod
    def of(
        cls, scores: Scores, propensities: Floats, predictions: Floats, contrast: Floats
    ) -> "Unexplained":
        """For the mean of `contrast` (rows, arms) times the scores that these models would give."""
        weight, given = scores.units.weight, (np.arange(len(scores.arm)), scores.arm)
        ratios = contrast / propensities
        plain = np.average(ratios[given] ** 2, weights=weight)
        debiased = 2 * np.average((contrast * ratios).sum(1), weights=weight) - plain
        spread = np.average((scores.response - predictions[given]) ** 2, weights=weight)
        return cls(float(spread), float(debiased if debiased > 0 else plain))


def bias_scale(scores: Scores, contrast: Floats, rows: Rows = slice(None)) -> float:
    """σ ν"""
    some = scores.take(rows)
    left = Unexplained.of(some, some.propensities, some.predictions, contrast)
    return float(np.sqrt(left.outcome * left.treatment))


def covariate_strengths(scores: Scores, names: list[str], pair: tuple[int, int]) -> pd.DataFrame:
    """The likeliest confounders of one pair of arms, each put on the robustness value's scale by
    leaving it out of a linear model of each arm's outcome and a logistic one of its chance."""
    scores = scores.take(slice(None, None, len(scores.arm) // ROWS_TO_COMPARE + 1))
    whole, weight = Design.of(scores, scores.response), scores.units.weight
    modelled = pair if scores.arms > 2 else pair[:1]
    odds = {arm: whole.log_odds(scores.arm == arm, weight) for arm in modelled}
    contrast = np.eye(scores.arms)[pair[0]] - np.eye(scores.arms)[pair[1]]

    def without(covariate: int) -> Unexplained:
        design, chances = whole.without(covariate), np.ones_like(scores.propensities)
        for arm, slopes in odds.items():
            found = design.log_odds(scores.arm == arm, weight, slopes[whole.source != covariate])
            chances[:, arm] = expit(design.columns @ found)
        if scores.arms == 2:
            chances[:, pair[1]] = 1 - chances[:, pair[0]]
        predictions = design.columns @ design.outcome_slopes(scores, scores.response)
        bounded = np.maximum(chances, rarity_limits(chances))
        return Unexplained.of(scores, bounded, predictions, contrast)

    pulls = (
        whole.outcome_slopes(scores, scores.response)[:, pair],
        np.column_stack([*odds.values()]),
    )
    on_outcome, on_arm = (
        np.bincount(whole.source[1:], (pull[1:] ** 2).sum(1), len(names)) for pull in pulls
    )
    likeliest = np.argsort(-on_outcome * on_arm, kind="stable")[:MOST_LEFT_OUT]
    long = without(len(names))  # there is no such covariate
    rows = [(names[index], *_gains(long, without(index))) for index in likeliest]
    table = pd.DataFrame(
        rows, columns=["covariate", "outcome_share", "treatment_share", "strength"]
    )
    return table.sort_values("strength", ascending=False, ignore_index=True)


def _gains(long: Unexplained, short: Unexplained) -> tuple[float, float, float]:
    """What a covariate adds to each model, and the equal share of both that biases as much."""
    outcome = float(np.clip(short.outcome / max(long.outcome, 1e-300) - 1, 0, 1))
    treatment = float(np.clip(long.treatment / short.treatment - 1, 0, 1))
    return outcome, treatment, robustness_value(np.sqrt(outcome * treatment / (1.0001 - treatment)))
