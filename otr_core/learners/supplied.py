"""The meta-learners in their textbook forms, on a scikit-learn estimator as the base."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from otr_core.basics.arrays import Bools, Features, Floats
from otr_core.basics.run import Run
from otr_core.engines.scikit.fitted import Fitted, Template
from otr_core.engines.scikit.plain import Copy, plain_copy
from otr_core.findings.estimators import Converted, Distilled
from otr_core.learners.meta import with_baseline
from otr_core.learners.method import Options
from otr_core.rules.encoder import Input
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Predictor
from otr_core.scoring.scores import Scores
from otr_core.scoring.supplied import require_labels

# Larger forests are distilled, so that a rule of two stages still fits in a rule file.
MOST_BYTES = 30 * 2**20
BYTES_PER_NODE, BYTES_PER_NODE_AND_ARM = 45, 5


def s_learner(base: Template, scores: Scores, options: Options, run: Run) -> Model:
    """One model of the response, with the arm as one more covariate."""
    x, levels = scores.features
    name = "arm"
    while name in (column.name for column in scores.inputs):
        name += "_"
    arm = Input(name, "category", tuple(map(str, range(scores.arms))))
    with_arm = Features(np.c_[x, scores.arm], np.r_[levels, scores.arms])
    require_labels(base, scores.response)
    fitted = base.fit(with_arm, (*scores.inputs, arm), scores.response, scores.units, run)
    copy = plain_copy(fitted, scores.features, most_nodes(scores), run, scores.arms)
    return _noted(base, Model.of(scores.arms, copy.predictors), [copy])


def t_learner(base: Template, scores: Scores, options: Options, run: Run) -> Model:
    """A model of the response per arm."""
    copies = {}
    for arm in range(scores.arms):
        rows = scores.arm == arm
        fitted = _fit(base, scores, scores.response, rows if rows.any() else ~rows, run)
        copies[arm] = _copy(fitted, scores, run)
    model = Model.of(scores.arms, _by_arm(copies, scores.arms))
    return _noted(base, model, list(copies.values()))


def x_learner(base: Template, scores: Scores, options: Options, run: Run) -> Model:
    """Each of two arms imputes its effects from the other's outcome model. A saved rule has no
    propensities, so their blend by propensity is itself modelled."""

    def effect(arm: int, control: int) -> Fitted:
        blend, pair = np.zeros(len(scores.arm)), scores.propensities[:, [arm, control]].sum(1)
        for own, other, sign in ((arm, control, 1), (control, arm, -1)):
            imputed = sign * (scores.response - scores.predictions[:, other])
            fitted = _fit(base, scores, imputed, scores.arm == own, run)
            blend += scores.propensities[:, other] / pair * fitted.predict(scores.features.values)
        return _fit(base, scores, blend, np.ones(len(blend), bool), run)

    return _from_effects(base, scores, effect, run)


def r_learner(base: Template, scores: Scores, options: Options, run: Run) -> Model:
    """The R-loss among those who got either of two arms, as a weighted regression."""

    def effect(arm: int, control: int) -> Fitted:
        propensity = scores.propensities[:, arm] / scores.propensities[:, [arm, control]].sum(1)
        mean = propensity * scores.predictions[:, arm]
        mean += (1 - propensity) * scores.predictions[:, control]
        surprise = (scores.arm == arm) - propensity
        units = replace(scores.units, weight=scores.units.weight * surprise**2)
        pseudo_outcome, rows = (
            (scores.response - mean) / surprise,
            np.isin(scores.arm, (arm, control)),
        )
        return _fit(base, replace(scores, units=units), pseudo_outcome, rows, run)

    return _from_effects(base, scores, effect, run)


def dr_learner(base: Template, scores: Scores, options: Options, run: Run) -> Model:
    def effect(arm: int, control: int) -> Fitted:
        pseudo_outcome = scores.doubly_robust[:, arm] - scores.doubly_robust[:, control]
        return _fit(base, scores, pseudo_outcome, np.ones(len(scores.arm), bool), run)

    return _from_effects(base, scores, effect, run)


LEARNERS = {"s": s_learner, "t": t_learner, "x": x_learner, "r": r_learner, "dr": dr_learner}


def _fit(base: Template, scores: Scores, target: Floats, rows: Bools, run: Run) -> Fitted:
    require_labels(base, target[rows])
    features, units = scores.features.take(rows), scores.units.take(rows)
    return base.fit(features, scores.inputs, target[rows], units, run)


def most_nodes(scores: Scores) -> int:
    """Of all the trees in one stage's model."""
    return MOST_BYTES // (BYTES_PER_NODE + BYTES_PER_NODE_AND_ARM * scores.arms)


def _copy(fitted: Fitted, scores: Scores, run: Run) -> Copy:
    return plain_copy(fitted, scores.features, most_nodes(scores) // scores.arms, run)


def _from_effects(
    base: Template, scores: Scores, effect: Callable[[int, int], Fitted], run: Run
) -> Model:
    """`effect(arm, control)` for each arm that someone got, against the commonest."""
    control = int(np.bincount(scores.arm).argmax())
    others = (arm for arm in np.unique(scores.arm).tolist() if arm != control)
    copies = {arm: _copy(effect(arm, control), scores, run) for arm in others}
    model = with_baseline(scores, _by_arm(copies, scores.arms), run.part(0.9, 1))
    return _noted(base, model, list(copies.values()))


def _by_arm(copies: dict[int, Copy], arms: int) -> list[Predictor]:
    """Each copy as the output of its own arm."""
    predictors: list[Predictor] = []
    for arm, copy in copies.items():
        own = np.eye(arms)[arm]
        for predictor in copy.predictors:
            predictors.append(predictor.mixed(own[None]))
            if isinstance(predictor, Linear) and predictor.link == "logit":
                predictors.append(Linear.constant((own - 1) / 2))  # log odds of 0 elsewhere give ½
    return predictors


def _noted(base: Template, model: Model, copies: Sequence[Copy]) -> Model:
    distilled = [copy.fidelity for copy in copies if copy.fidelity is not None]
    found = Distilled(base.name, min(distilled)) if distilled else Converted(base.name)
    return Model(model.arms, model.parts, (found.note,))
