"""The whole fit as a scikit-learn estimator."""

from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from otr_core.analysis.fitting import separate
from otr_core.basics.errors import InputError
from otr_core.basics.run import Run
from otr_core.columns import as_labels, match_labels
from otr_core.policy.backward import arm_costs
from otr_core.result import fit
from otr_core.scoring.crossfit import score_study
from otr_core.tables.mapping import build_study

Rows: TypeAlias = pd.DataFrame | ArrayLike


class RuleLearner(BaseEstimator):
    """Learns the rule for one decision from covariates `X`, outcome `y` and `treatment`.

    The parameters are those of `otr_core.fit`; any further ones go in the dict `settings`. `base`
    is `options["base"]`, named here so that a search can reach `base__max_depth`. A fit leaves
    `result_`, `rule_` and the arms, `classes_`.
    """

    # Routed without being asked for, as nothing can be fitted or scored without it.
    __metadata_request__fit: ClassVar = {"treatment": True}
    __metadata_request__score: ClassVar = {"treatment": True}

    def __init__(
        self,
        better: str | None = None,
        method: str = "auto",
        *,
        options: dict[str, Any] | None = None,
        base: Any = None,
        outcome_model: Any = None,
        propensity_model: Any = None,
        propensity: Any = None,
        reference: Any = None,
        costs: dict[Any, float] | None = None,
        capacity: dict[Any, float] | None = None,
        min_benefit: float = 0.0,
        folds: int = 5,
        seed: int = 0,
        evaluate: bool = True,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.better = better
        self.method = method
        self.options = options
        self.base = base
        self.outcome_model = outcome_model
        self.propensity_model = propensity_model
        self.propensity = propensity
        self.reference = reference
        self.costs = costs
        self.capacity = capacity
        self.min_benefit = min_benefit
        self.folds = folds
        self.seed = seed
        self.evaluate = evaluate
        self.settings = settings

    def fit(
        self,
        X: Rows,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """`groups` are clusters, which every split and standard error keeps whole."""
        validate_data(self, X := _checked(X, 2), y, skip_check_array=True)
        table, settings = self._question(X, y, treatment, sample_weight, groups)
        self.result_ = fit(table, **settings)
        self.rule_ = self.result_.rule
        # The arms as the user wrote them, so that 0 and 1 do not come back as text.
        given = table[settings["treatment"]].dropna().drop_duplicates()
        labels = np.asarray(as_labels(given)).tolist()
        self.classes_ = given.to_numpy()[[labels.index(arm) for arm in self.rule_.stage().arms]]
        return self

    def predict(self, X: Rows) -> np.ndarray:
        """Each row's recommended arm. A DataFrame's columns are matched by name."""
        arm = self._arms(X)
        return self.classes_[arm]

    def score(
        self,
        X: Rows,
        y: ArrayLike,
        treatment: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> float:
        """The doubly robust mean outcome of these rows under the rule, net of costs, and negated
        if lower is better. Its nuisance models are cross-fitted on these rows, not on the rule's.
        """
        advised = self._arms(X)
        table, settings = self._question(_checked(X), y, treatment, sample_weight, groups)
        spec, estimators = separate(settings)
        study = build_study(table, spec)
        stage, scale = study.stages[0], study.outcome.scale
        chosen = np.array(self.rule_.stage().arms)[advised[study.units.row]]
        arm = match_labels(chosen.tolist(), stage.arms)
        if (arm < 0).any():
            raise InputError(
                f"The rule recommends “{chosen[arm.argmin()]}”, which too few of these rows got to "
                "score it. Score more rows, or split them by treatment."
            )
        scores = score_study(study, Run(spec.seed), estimators).last.doubly_robust
        net = study.units.mean((scores - arm_costs(study, stage))[np.arange(len(arm)), arm]).value
        return float(np.sign(scale.factor) * (scale.offset + scale.factor * net))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        return tags

    def _arms(self, X: Rows) -> np.ndarray:
        check_is_fitted(self)
        advice = self.rule_.recommend(self._covariates(_checked(X)))["recommended"]
        return pd.Index(self.rule_.stage().arms).get_indexer(advice)

    def _covariates(self, X: pd.DataFrame | np.ndarray) -> pd.DataFrame:
        names = getattr(self, "feature_names_in_", None)
        if names is not None and isinstance(X, pd.DataFrame):
            return X.reset_index(drop=True)
        validate_data(self, X, reset=False, skip_check_array=True)
        names = [f"x{index}" for index in range(X.shape[1])] if names is None else names
        return pd.DataFrame(X).set_axis(names, axis=1).reset_index(drop=True)

    def _question(
        self, X: pd.DataFrame | np.ndarray, y: ArrayLike, treatment: Any, weight: Any, groups: Any
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The table and the settings of `otr_core.fit`."""
        if treatment is None:
            raise InputError(
                "Pass `treatment=`, each row's arm. A Pipeline or a search passes it on after "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        table, settings = self._covariates(X), self.get_params(deep=False)
        further, base = settings.pop("settings") or {}, settings.pop("base")
        if base is not None:
            settings["options"] = {**(self.options or {}), "base": base}
        settings["covariates"] = list(getattr(self, "feature_names_in_", table.columns))
        roles = {"outcome": y, "treatment": treatment, "weight": weight, "cluster": groups}
        for role, values in roles.items():
            if values is not None:
                cells = (
                    values.array
                    if isinstance(values, pd.Series)
                    else column_or_1d(values, warn=True)
                )
                check_consistent_length(table, cells)
                name = role
                while name in table:
                    name += "_"
                table[name], settings[role] = cells, name
        return table, settings | further


def _checked(X: Rows, fewest: int = 1) -> pd.DataFrame | np.ndarray:
    if isinstance(X, pd.DataFrame):
        return X
    return check_array(X, dtype=None, ensure_all_finite="allow-nan", ensure_min_samples=fewest)
