"""A rule behind scikit-learn's `predict`, for a joblib file. The product never loads one."""

import io

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from otr_core.basics.errors import InputError
from otr_core.rules.fitted import FittedRule


class RuleEstimator:
    def __init__(self, rule_file: bytes, stage: int) -> None:
        self.rule, self.stage = FittedRule.from_bytes(rule_file), stage
        self.verdict = self.rule.headline
        self.classes_ = np.array(self.rule.stage(stage).arms, object)
        self.feature_names_in_ = np.array(self.rule.stage(stage).encoder.names, object)
        self.n_features_in_ = len(self.feature_names_in_)

    def predict(self, X: pd.DataFrame | ArrayLike) -> NDArray[np.object_]:
        """Each row's arm. An array's columns are in the order of `feature_names_in_`."""
        if not isinstance(X, pd.DataFrame):
            cells = X if isinstance(X, np.ndarray) else np.array(X, object)
            if cells.ndim != 2 or cells.shape[1] != self.n_features_in_:
                raise InputError(f"Each row needs these values: {list(self.feature_names_in_)}.")
            X = pd.DataFrame(cells, columns=self.feature_names_in_)
        return self.rule.recommend(X, self.stage)["recommended"].to_numpy(object)

    def __reduce__(self) -> tuple[type, tuple[bytes, int]]:
        # The versioned rule file outlives any release's classes.
        return RuleEstimator, (self.rule.to_bytes(), self.stage)


def joblib_file(rule: FittedRule, stage: int) -> bytes:
    stream = io.BytesIO()
    joblib.dump(RuleEstimator(rule.to_bytes(), stage), stream, compress=3)
    return stream.getvalue()
