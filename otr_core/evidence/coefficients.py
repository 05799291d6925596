"""The coefficient table of a linear rule, with robust intervals."""

import numpy as np
import pandas as pd

from otr_core.basics.estimate import Estimate
from otr_core.engines.regression import gram, solve
from otr_core.evidence.overlap import term_names
from otr_core.learners.q import REGRESSION
from otr_core.rules.linear import Linear
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import StageRule
from otr_core.scoring.scores import Scores


def coefficient_table(
    linear: Linear, rule: StageRule, scale: Scale, scores: Scores, x: np.ndarray
) -> pd.DataFrame | None:
    """The reference arm's coefficients, then each other arm's differences from them.

    They are per unit of each covariate, on the outcome's scale or in log odds. An intercept is the
    value with every covariate at 0, so it does not rank the arms. A penalized fit has no table,
    as these intervals would not hold for it.
    """
    if rule.model.parts[0].name != REGRESSION:
        return None
    basis, fitted = linear.basis, linear.predict(x)
    design = np.c_[np.ones(len(x)), basis.expand(x)]
    # From standardized terms to the covariates' own units.
    unscale = np.diag(np.r_[1, 1 / basis.scale])
    unscale[0, 1:] = -basis.centre / basis.scale
    logit, names = linear.link == "logit", ["(intercept)", *term_names(basis, rule.encoder)]
    factor = np.sign(scale.factor) if logit else scale.factor

    def estimates(arm: int) -> list[Estimate]:
        rows = scores.arm == arm
        units, own, mean = scores.units.take(rows), design[rows], fitted[rows, arm]
        bread = gram(own, units.weight * (mean * (1 - mean) if logit else 1)) / len(units)
        inflation = np.sqrt(len(own) / max(len(own) - own.shape[1], 1))
        influence = (unscale @ solve(bread, own.T)) * (scores.response[rows] - mean) * inflation
        values = unscale @ np.r_[linear.intercepts[arm], linear.coefficients[:, arm]]
        return [
            units.estimate(*term).rescaled(factor) for term in zip(values, influence, strict=True)
        ]

    base, table = estimates(rule.reference), []
    for arm in sorted(range(scores.arms), key=lambda arm: arm != rule.reference):
        label = rule.arms[arm]
        if arm == rule.reference:
            terms = [base[0].rescaled(1, 0 if logit else scale.offset), *base[1:]]
        else:
            label += f" − {rule.arms[rule.reference]}"
            terms = [own - other for own, other in zip(estimates(arm), base, strict=True)]
        for name, found in zip(names, (term.interval() for term in terms), strict=True):
            table.append((label, name, found.estimate, found.se, found.low, found.high))
    return pd.DataFrame(table, columns=["arm", "term", "estimate", "se", "low", "high"])
