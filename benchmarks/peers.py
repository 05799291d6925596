"""Other tools' rules, with default settings: `python peers.py PEER FOLDER ...`

Each folder holds `study.csv` (numeric covariates, `arm` from 0, `y`) and `people.csv`. The peer
writes `effects.csv`, a column per arm, and prints its CPU seconds. This file imports nothing from
the project, so that it runs in whichever Python has the peer.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]


def with_arm(x: np.ndarray, arm: np.ndarray | int, arms: int) -> np.ndarray:
    return np.c_[x, np.eye(arms)[np.broadcast_to(arm, len(x))]]


def linear(x: np.ndarray, arm: np.ndarray, y: np.ndarray) -> Predict:
    design = np.c_[np.ones(len(x)), x]
    slopes = [np.linalg.lstsq(design[arm == a], y[arm == a])[0] for a in np.unique(arm)]
    return lambda people: np.c_[np.ones(len(people)), people] @ np.transpose(slopes)


def ridge(x: np.ndarray, arm: np.ndarray, y: np.ndarray) -> Predict:
    """A cross-fitted R-learner of ridge and logistic regressions; the arms' means go unshrunk."""
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.model_selection import cross_val_predict
    from sklearn.preprocessing import StandardScaler

    scaler, model, arms = StandardScaler().fit(x), RidgeCV(np.logspace(0, 5, 16)), arm.max() + 1
    x = scaler.transform(x)
    chances = cross_val_predict(LogisticRegression(C=0.02), x, arm, method="predict_proba")

    def terms(x: np.ndarray) -> np.ndarray:
        return np.c_[np.full(len(x), 30.0), x]

    design = (np.eye(arms)[arm] - chances)[:, :, None] * terms(x)[:, None, :]
    model.fit(design.reshape(len(x), -1), y - cross_val_predict(model, x, y))
    return lambda people: terms(scaler.transform(people)) @ model.coef_.reshape(arms, -1).T


def econml(x: np.ndarray, arm: np.ndarray, y: np.ndarray) -> Predict:
    from econml.dml import CausalForestDML

    forest = CausalForestDML(discrete_treatment=True, random_state=0, n_jobs=1).fit(y, arm, X=x)
    return lambda people: np.c_[np.zeros(len(people)), forest.const_marginal_effect(people)]


def bart(x: np.ndarray, arm: np.ndarray, y: np.ndarray) -> Predict:
    """On the covariates, the propensities and the arm."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from stochtree import BARTModel

    arms, model = arm.max() + 1, BARTModel()
    chances = make_pipeline(StandardScaler(), LogisticRegression()).fit(x, arm).predict_proba
    settings = {"random_seed": 0, "num_threads": 1}
    model.sample(with_arm(np.c_[x, chances(x)], arm, arms), y, general_params=settings)

    def predict(people: np.ndarray) -> np.ndarray:
        designs = (with_arm(np.c_[people, chances(people)], a, arms) for a in range(arms))
        return np.column_stack([model.predict(d, type="mean", terms="y_hat") for d in designs])

    return predict


def boosting(x: np.ndarray, arm: np.ndarray, y: np.ndarray) -> Predict:
    """One boosted model of covariates and arm, with its size tuned by cross-validation."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.model_selection import GridSearchCV

    arms = arm.max() + 1
    grid: dict[str, Any] = {"max_depth": [2, 3, 5, None], "learning_rate": [0.05, 0.15]}
    model = HistGradientBoostingRegressor(max_iter=1000, early_stopping=True, random_state=0)
    tuned = GridSearchCV(model, grid, cv=3).fit(with_arm(x, arm, arms), y)
    return lambda people: np.column_stack(
        [tuned.predict(with_arm(people, a, arms)) for a in range(arms)]
    )


PEERS = {peer.__name__: peer for peer in (linear, ridge, econml, bart, boosting)}

if __name__ == "__main__":
    peer, warm = PEERS[sys.argv[1]], np.random.default_rng(0).normal(size=(60, 3))
    peer(warm[:, :2], np.arange(60) % 2, warm[:, 2])  # so that imports are not timed
    for folder in map(Path, sys.argv[2:]):
        study, people = (
            np.loadtxt(folder / name, delimiter=",", skiprows=1, ndmin=2)
            for name in ("study.csv", "people.csv")
        )
        started = time.process_time()
        predict = peer(study[:, :-2], study[:, -2].astype(int), study[:, -1])
        print(time.process_time() - started)
        np.savetxt(folder / "effects.csv", predict(people), delimiter=",")
