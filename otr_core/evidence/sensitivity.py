"""How strong an unmeasured confounder would have to be to explain a result away."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats, Rows, one_hot
from otr_core.engines.regression import gram, solve
from otr_core.rules.basis import Basis
from otr_core.scoring.scores import Scores

ROWS_TO_COMPARE = 50_000


def robustness_value(strength: float) -> float:
    """The share of the unexplained variation, in both the outcome and the treatment, that makes a
    bias of `strength` = |effect| / (σ ν) possible."""
    return float((np.sqrt(strength**4 + 4 * strength**2) - strength**2) / 2)


def bias_scale(scores: Scores, contrast: Floats, rows: Rows = slice(None)) -> float:
    """σ ν for the mean of `contrast` (rows, arms) times the scores.

    σ² is the mean squared outcome residual, and ν² the mean squared weight on that residual, in
    its debiased form where that is positive.
    """
    arm, weight = scores.arm[rows], scores.units.weight[rows]
    given, ratios = (np.arange(len(arm)), arm), contrast / scores.propensities[rows]
    residual = scores.response[rows] - scores.predictions[rows][given]
    plain = np.average(ratios[given] ** 2, weights=weight)
    debiased = 2 * np.average((contrast * ratios).sum(1), weights=weight) - plain
    spread = np.average(residual**2, weights=weight)
    return float(np.sqrt(spread * (debiased if debiased > 0 else plain)))


def covariate_strengths(scores: Scores, names: list[str]) -> pd.DataFrame:
    """Each measured covariate as if it had been left out, on the robustness value's scale.

    Uses its linear partial R² with the outcome and with the arm, given the other covariates.
    """
    rows = slice(None, None, len(scores.arm) // ROWS_TO_COMPARE + 1)
    features, weight = scores.features.take(rows), scores.units.weight[rows]
    basis, arms = Basis.linear(features), one_hot(scores.arm[rows], scores.arms)
    columns = np.c_[basis.expand(features.values), arms, scores.response[rows]]
    moments = gram(columns - np.average(columns, axis=0, weights=weight), weight)
    terms = [np.flatnonzero(basis.source == index) for index in range(len(names))]
    with_arm = _partial_r2(moments, basis.width, terms)[:, :-1].max(1)
    with_outcome = _partial_r2(moments, basis.width + scores.arms, terms)[:, 0]
    strength = np.sqrt(with_outcome * with_arm / (1 - with_arm))
    table = pd.DataFrame(
        {"covariate": names, "outcome_share": with_outcome, "treatment_share": with_arm}
    )
    table["strength"] = [robustness_value(value) for value in strength]
    return table.sort_values("strength", ascending=False, ignore_index=True)


def _partial_r2(moments: Floats, inputs: int, terms: list[np.ndarray]) -> Floats:
    """(covariates, targets): the columns after the first `inputs` are regressed on those."""
    inverse = solve(moments[:inputs, :inputs] + 1e-3 * np.eye(inputs), np.eye(inputs))
    slopes = inverse @ moments[:inputs, inputs:]
    left = moments.diagonal()[inputs:] - (slopes * moments[:inputs, inputs:]).sum(0)
    explained = np.zeros((len(terms), len(left)))
    for index, own in enumerate(terms):
        explained[index] = (
            slopes[own] * np.linalg.solve(inverse[np.ix_(own, own)], slopes[own])
        ).sum(0)
    return (explained / (explained + np.maximum(left, 0) + 1e-300)).clip(0, 1 - 1e-9)
