"""The default method: a blend of outcome models, weighted by how well they predict effects."""

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Floats, one_hot
from otr_core.basics.run import Run
from otr_core.engines.stacking import blend
from otr_core.learners.method import Method, Options
from otr_core.rules.model import Model
from otr_core.scoring.members import PRIOR, Library
from otr_core.scoring.nuisances import member_predictions
from otr_core.scoring.scores import Scores

LEAST_SHARE = 0.04


def learn(scores: Scores, options: Options, run: Run) -> Model:
    everyone = np.ones(len(scores.arm), bool)
    members = scores.members or member_predictions(scores, everyone, run.part(0, 0.5))
    loadings = one_hot(scores.arm, scores.arms) - scores.propensities
    residual = scores.response - (scores.propensities * scores.predictions).sum(1)
    errors: Floats = np.array([residual - (loadings * each).sum(1) for each in members.values()])
    prior = np.array([PRIOR[name] for name in members])
    shares = blend(errors * scores.units.weight @ errors.T, len(residual), prior, run.rng("blend"))
    kept = {name: share for name, share in zip(members, shares, strict=True) if share > LEAST_SHARE}
    models = Library(scores, everyone, run).fit(everyone, kept, True, run.part(0.5, 1))
    total = sum(kept.values())
    parts = [
        replace(part, weight=part.weight * kept[name] / total)
        for name in kept
        for part in models[name].parts
    ]
    return Model(scores.arms, tuple(parts))


AUTO = Method(
    "auto",
    "Automatic (recommended)",
    "Tries many kinds of pattern, and relies on those that predict benefit for unseen people.",
    learn,
)
