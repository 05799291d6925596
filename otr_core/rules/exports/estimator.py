"""A rule as a fitted scikit-learn estimator, for a joblib file. The product never loads one."""

import io
from typing import Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator

from otr_core.basics.errors import InputError
from otr_core.rules.fitted import FittedRule


class RuleEstimator(BaseEstimator):
    """Frozen: fitting it, or a Pipeline around it, leaves the rule as it is.

    Saved files name this class and its module, so neither may move.
    """

    def __init__(self, rule_file: bytes, stage: int) -> None:
        self.rule_file, self.stage = rule_file, stage
        self.rule = FittedRule.from_bytes(rule_file)

    @property
    def verdict(self) -> str:
        return self.rule.headline

    @property
    def classes_(self) -> NDArray[np.object_]:
        return np.array(self.rule.stage(self.stage).arms, object)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return np.array(self.rule.stage(self.stage).encoder.names, object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def fit(self, X: object = None, y: object = None) -> Self:
        return self

    def set_params(self, **params: object) -> Self:
        super().set_params(**params)
        self.rule = FittedRule.from_bytes(self.rule_file)
        return self

    def predict(self, X: pd.DataFrame | ArrayLike) -> NDArray[np.object_]:
        """Each row's arm. An array's columns are in the order of `feature_names_in_`."""
        if not isinstance(X, pd.DataFrame):
            cells = X if isinstance(X, np.ndarray) else np.array(X, object)
            if cells.ndim != 2 or cells.shape[1] != self.n_features_in_:
                raise InputError(f"Each row needs these values: {list(self.feature_names_in_)}.")
            X = pd.DataFrame(cells, columns=self.feature_names_in_)
        return self.rule.recommend(X, self.stage)["recommended"].to_numpy(object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"RuleEstimator({self.rule.method}, stage {self.stage}: {self.verdict})"

    def __reduce__(self) -> tuple[type, tuple[bytes, int]]:
        # The versioned rule file outlives any release's classes.
        return RuleEstimator, (self.rule_file, self.stage)


def joblib_file(rule: FittedRule, stage: int) -> bytes:
    stream = io.BytesIO()
    joblib.dump(RuleEstimator(rule.to_bytes(), stage), stream, compress=3)
    return stream.getvalue()
