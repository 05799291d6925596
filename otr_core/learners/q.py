"""G-computation: a regression of the outcome on covariates, the arm and their interactions."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from otr_core.basics.arrays import Floats
from otr_core.basics.errors import InputError
from otr_core.basics.run import Run
from otr_core.engines.newton import Move, newton
from otr_core.engines.regression import gram
from otr_core.learners.method import Method, Options
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear, Link, through
from otr_core.rules.model import Model, Part
from otr_core.scoring.scores import Sample, Scores

REGRESSION = "Regression"  # the name of an unpenalized fit's one part
ROWS_PER_TERM = 4  # an arm with fewer is steadied by a ridge worth one row
NEGLIGIBLE = 1e-7
LOGIT_RIDGE = 0.05  # keeps coefficients finite when a covariate separates yes from no


class QOptions(Options, frozen=True):
    model: Annotated[
        Literal["regression", "lasso", "elastic net", "random forest", "gradient boosting"],
        Meta(
            title="Model",
            description="Plain regression gives coefficients with intervals. The others are "
            "scikit-learn's: the lasso and elastic net suit many covariates, and the forest and "
            "boosting follow curves.",
        ),
    ] = "regression"
    form: Annotated[
        Literal["interactions", "separate"],
        Meta(
            title="Form",
            description="One model with arm-by-covariate interactions, in which a small arm "
            "borrows slopes from the others, or a separate model per arm.",
        ),
    ] = "interactions"
    link: Annotated[
        Literal["auto", "identity", "logit"],
        Meta(title="Link", description="By default logit for a yes/no outcome, else identity."),
    ] = "auto"


def q_model(scores: Scores, options: QOptions, run: Run) -> Model:
    if options.link == "logit" and not scores.is_probability:
        raise InputError("The logit link needs a yes/no outcome.")
    logit = scores.is_probability and options.link != "identity"
    if options.model == "regression":
        return _regression(scores, "logit" if logit else "identity", options.form, run)
    from otr_core.learners.q_scikit import LASSO_SHARE, scikit_q_model

    logit = logit and options.model in LASSO_SHARE and bool(np.isin(scores.response, (0, 1)).all())
    if options.link == "logit" and not logit:
        raise InputError(
            f"The {options.model} cannot take the logit link here. The forest and boosting have no "
            "link, and the lasso and elastic net need every outcome as a plain yes or no."
        )
    return scikit_q_model(scores, options.model, options.form == "separate", logit, run)


def _regression(sample: Sample, link: Link, form: str, run: Run) -> Model:
    """Least squares, or logistic regression, with a coefficient vector per arm.

    Kept because scikit-learn's logistic regression takes no pseudo-outcome beyond 0 and 1.
    """
    basis = Basis.linear(sample.features)
    level = float(np.average(sample.response, weights=sample.units.weight)) * (link == "identity")
    members = [sample.arm == arm for arm in range(sample.arms)]
    designs = [np.c_[basis.expand(sample.features.values[m]), np.ones(m.sum())] for m in members]
    least = LOGIT_RIDGE if link == "logit" else NEGLIGIBLE
    ridges = [1.0 if len(d) < ROWS_PER_TERM * d.shape[1] else least for d in designs]

    arms = [
        (d, sample.response[m] - level, sample.units.weight[m])
        for d, m in zip(designs, members, strict=True)
    ]

    def solved(now: Floats) -> Floats:
        run.report(0)
        grams, moments = [], []
        for (design, response, weight), own in zip(arms, now, strict=True):
            mean = through(link, design @ own)
            curvature = np.maximum(mean * (1 - mean), 1e-4) if link == "logit" else 1
            grams.append(gram(design, weight * curvature))
            moments.append(grams[-1] @ own + design.T @ (weight * (response - mean)))
        return _solve(grams, moments, ridges, least, form == "interactions")

    def at(now: Floats) -> tuple[Floats, float]:
        indices = ((design @ own, *rest) for (design, *rest), own in zip(arms, now, strict=True))
        return now, sum(weight @ (np.logaddexp(0, i) - y * i) for i, y, weight in indices)

    def step(now: Floats, number: int) -> tuple[float, Move[Floats]]:
        change = solved(now) - now
        return at(now)[1], lambda length: at(now + length * change)

    start = np.zeros((sample.arms, basis.width + 1))
    if link == "logit":
        coefficients = newton(start, step, most=30, tolerance=1e-8, slack=start.size)
    else:
        coefficients = solved(start)
    linear = Linear(basis, coefficients[:, :-1].T.copy(), coefficients[:, -1] + level, link)
    return Model(sample.arms, (Part(linear, name=REGRESSION),))


def _solve(
    grams: list[Floats], moments: list[Floats], ridges: list[float], least: float, shared: bool
) -> Floats:
    """Each arm's coefficients, drawn by its ridge to a vector that all share, or else to 0."""
    identity = np.eye(len(moments[0]))
    inverses = [np.linalg.inv(g + ridge * identity) for g, ridge in zip(grams, ridges, strict=True)]
    arms = list(zip(inverses, grams, moments, ridges, strict=True))
    common: NDArray[np.floating] = np.zeros(len(identity))
    if shared:
        # The common vector has its own ridge only where all arms together are too few.
        few = sum(g[-1, -1] for g in grams) < len(identity)
        pull = sum(ridge * inverse @ gram for inverse, gram, _, ridge in arms)
        pull += (1.0 if few else least * min(ridges)) * identity
        common = np.linalg.solve(pull, sum(r * inverse @ moment for inverse, _, moment, r in arms))
    return np.array([inverse @ (moment + r * common) for inverse, _, moment, r in arms])


Q = Method(
    "q",
    "Regression (Q-learning)",
    "Fits a model of the outcome under each treatment, by default straight lines with "
    "coefficients and exact cut-offs, and recommends the best.",
    q_model,
    QOptions,
    narrowing="linear",
)
