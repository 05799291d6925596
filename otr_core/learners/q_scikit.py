"""scikit-learn's familiar models as the Q-model, set up so that they need no tuning."""

from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import ElasticNetCV, LassoCV, LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from otr_core.basics.arrays import Floats
from otr_core.basics.run import Run
from otr_core.engines.regression import row_products
from otr_core.engines.scikit.fitted import Template
from otr_core.learners.method import Options
from otr_core.learners.supplied import most_nodes, s_learner, t_learner
from otr_core.rules.model import Model
from otr_core.scoring.scores import Scores

LASSO_SHARE = {"lasso": 1.0, "elastic net": 0.5}  # of the penalty
TREES = 100


def scikit_q_model(scores: Scores, name: str, separate: bool, logit: bool, run: Run) -> Model:
    """One model with the arm among its inputs, or a `separate` one per arm."""
    rows = len(scores.arm)
    estimator: Any
    if name == "random forest":
        # Leaves large enough that the forest is saved exactly: a tree has under rows / leaf nodes.
        leaf = max(5, -(-TREES * rows * scores.arms // most_nodes(scores)))
        estimator = RandomForestRegressor(TREES, min_samples_leaf=leaf, max_features=0.5)
    elif name == "gradient boosting":
        leaf = int(np.clip(rows // scores.arms // 10, 2, 20))
        estimator = HistGradientBoostingRegressor(
            learning_rate=0.05, max_depth=4, min_samples_leaf=leaf, early_stopping=False
        )
    else:
        seen = len(np.unique(scores.arm))
        indicators = 0 if separate else seen if seen > 2 else seen - 1
        crossed = FunctionTransformer(_with_interactions, kw_args={"indicators": indicators})
        estimator = make_pipeline(StandardScaler(), crossed, _penalized(name, logit, rows))
        if not logit:  # or the elastic net would depend on the outcome's unit
            estimator = TransformedTargetRegressor(estimator, transformer=StandardScaler())
    learn = t_learner if separate else s_learner
    return learn(Template(estimator, "model"), scores, Options(), run)


def _penalized(name: str, logit: bool, rows: int) -> Any:
    if logit:
        return LogisticRegressionCV(
            Cs=np.geomspace(0.3, 100, 8) / np.sqrt(rows),
            l1_ratios=(LASSO_SHARE[name],),
            solver="saga",
            scoring="neg_log_loss",
            tol=1e-3,
            max_iter=500,
            use_legacy_attributes=False,
        )
    if name == "lasso":
        return LassoCV(max_iter=5000)
    return ElasticNetCV(l1_ratio=LASSO_SHARE[name], max_iter=5000)


def _with_interactions(x: Floats, indicators: int) -> Floats:
    """The columns, and each covariate times each of the arm's `indicators`, which come last."""
    covariates, arms = np.hsplit(np.asarray(x), [x.shape[1] - indicators])
    return np.c_[x, row_products(covariates, arms)]
