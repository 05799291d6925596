"""Our own models beside scikit-learn's, on known truth: `python -m benchmarks.models`

Figures are means over the seeds. Times are CPU seconds of one thread.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from threadpoolctl import threadpool_limits

from otr_core.basics.arrays import Features, Floats, one_hot
from otr_core.basics.run import Run
from otr_core.rules.basis import Basis
from otr_core.scoring.ensemble import index
from otr_core.scoring.ensemble.multinomial import multinomial
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.nuisances import class_probabilities
from otr_core.tables.simulated import Rng, draw_arm

SEEDS = 5
Contest = tuple[str, Floats, dict[str, Callable[[], Floats]]]  # a name, the truth, the models


def propensities(rng: Rng, arms: int, rows: int, columns: int, bent: bool) -> Contest:
    x, weight, fold = rng.normal(size=(rows, columns)), np.ones(rows), np.arange(rows) % 5
    odds = x[:, :3] @ rng.normal(0, 0.5, (3, arms))
    odds += bent * np.outer(np.abs(x[:, 3]), np.linspace(-1.2, 1.2, arms))
    arm = draw_arm(rng, odds)
    logistic = LogisticRegressionCV(
        Cs=np.geomspace(1e-3, 10, 9),
        l1_ratios=(0,),
        scoring="neg_log_loss",
        use_legacy_attributes=False,
    )
    crossed = partial(
        cross_val_predict, X=x, y=arm, cv=PredefinedSplit(fold), method="predict_proba"
    )

    def sparse() -> Floats:
        slopes, levels = multinomial(x, one_hot(arm, arms), weight)
        return softmax(x @ slopes + levels, 1)

    models: dict[str, Callable[[], Floats]] = {
        "ours": sparse,
        "LogisticRegressionCV": lambda: logistic.fit(x, arm).predict_proba(x),
    }
    if bent:
        features = Features(x, np.zeros(columns, np.int64))
        models = {
            "ours": lambda: class_probabilities(features, arm, arms, weight, fold, Run()),
            "LogisticRegressionCV": lambda: crossed(logistic),
            "boosting": lambda: crossed(
                HistGradientBoostingClassifier(max_depth=2, early_stopping=True)
            ),
        }
    name = "propensity stack" if bent else "multinomial"
    return f"{name}, {arms} arms, {rows} × {columns}", softmax(odds, 1), models


def lines(rng: Rng, rows: int, columns: int, active: int) -> Contest:
    """The effect of the second of two arms, where `active` columns change it."""
    x, arm = rng.normal(size=(rows, columns)), np.arange(rows) * 2 // rows
    effect = x[:, -active:].sum(1) / 2 / np.sqrt(active)
    y = rng.normal(x[:, :5].sum(1) / 3 + (arm - 0.5) * effect)
    features = Features(x, np.zeros(columns, np.int64))
    basis, each = Basis.linear(features), np.arange(rows)
    problem = Problem(
        features, basis, basis.expand(x), arm, y, np.ones(rows), each, np.zeros((2, 0))
    )

    def ours() -> Floats:
        return index.as_linear(problem, index.fit_straight(problem)).predict(x) @ [-1, 1]

    def lasso() -> Floats:
        varying = np.c_[np.ones(rows), x]
        fitted = LassoCV().fit(np.c_[x, varying * (2 * arm[:, None] - 1)], y)
        return 2 * varying @ fitted.coef_[columns:]

    return (
        f"lines, {rows} × {columns}, {active} modifiers",
        effect,
        {"ours": ours, "LassoCV": lasso},
    )


def contests(rng: Rng) -> Iterator[Contest]:
    for bent in (False, True):
        for shape in [(2, 1000, 10), (2, 1000, 60), (3, 1000, 10), (8, 3000, 12)]:
            yield propensities(rng, *shape, bent)
    for size in [(1000, 10, 2), (1000, 60, 2), (1000, 60, 40)]:
        yield lines(rng, *size)


def main() -> None:
    found = []
    for seed in range(SEEDS + 1):
        for name, truth, models in contests(Rng(seed)):
            for model, predict in models.items():
                started = time.process_time()
                error = np.sqrt(np.mean((predict() - truth) ** 2))
                if seed:  # the first round loads the compiled kernels
                    found.append((name, model, error, time.process_time() - started))
    table = pd.DataFrame(found, columns=["case", "model", "RMSE", "seconds"])
    print(table.groupby(["case", "model"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
