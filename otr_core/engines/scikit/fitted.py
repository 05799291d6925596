"""A clone of an estimator, fitted to coded covariates with their weights and clusters."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from otr_core.basics.arrays import Features, Floats
from otr_core.basics.errors import InputError
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.rules.basis import Basis, Term
from otr_core.rules.encoder import Input

FEWEST_CLUSTERS = 10  # fewer get their mean, as most estimators would fail on them
FEWEST_IN_CLASS = 3
INNER_FOLDS = 5
ROWS_FOR_EARLY_STOPPING = 10_000  # above which scikit-learn's "auto" turns it on
CODES_COLUMNS = (ColumnTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder)
_OPENMP = ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True, eq=False)
class Columns:
    """The DataFrame that an estimator sees."""

    inputs: tuple[Input, ...]
    basis: Basis | None  # a numeric column per term; None where the estimator codes them itself
    keep_blanks: bool

    @classmethod
    def of(cls, estimator: Any, features: Features, inputs: tuple[Input, ...]) -> "Columns":
        steps = estimator.get_params().values()
        if any(isinstance(step, CODES_COLUMNS) for step in steps):
            return cls(inputs, None, keep_blanks=True)
        imputes = any(type(step).__module__.startswith("sklearn.impute") for step in steps)
        return cls(inputs, Basis.linear(features), imputes)

    def frame(self, x: Floats) -> pd.DataFrame:
        if self.basis is None:
            cells = zip(self.inputs, x.T, strict=True)
            return pd.DataFrame({column.name: _decoded(column, values) for column, values in cells})
        basis, terms = self.basis, self.basis.raw(x)
        names = map(self._name, basis.source, basis.term, basis.point)
        filled = terms if self.keep_blanks else np.where(np.isnan(terms), basis.centre, terms)
        return pd.DataFrame(filled, columns=list(names))

    def _name(self, source: int, term: int, point: float) -> str:
        column = self.inputs[source]
        if term == Term.LEVEL:
            return f"{column.name}={column.levels[int(point)]}"
        return f"{column.name} is blank" if term == Term.BLANK else column.name


def _decoded(column: Input, values: Floats) -> Floats | pd.Categorical:
    if not column.is_category:
        return values
    return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), column.levels)


@dataclass(frozen=True, eq=False)
class Fitted:
    estimator: Any
    columns: Columns
    setting: str  # the name under which the user gave it

    def probabilities(self, x: Floats, classes: int) -> Floats:
        """(rows, classes), with 0 for a class that training did not hold."""
        found = np.zeros((len(x), classes))
        with _running(self.setting, self.estimator):
            found[:, self.estimator.classes_] = self.estimator.predict_proba(self.columns.frame(x))
            return np.asarray_chkfinite(found)

    def predict(self, x: Floats) -> Floats:
        """(rows,) the target's mean, which for a classifier is the probability of a 1."""
        if is_classifier(self.estimator):
            return self.probabilities(x, 2)[:, 1]
        with _running(self.setting, self.estimator):
            found = self.estimator.predict(self.columns.frame(x))
            return np.asarray_chkfinite(found, np.float64).reshape(len(x))


@dataclass(frozen=True, eq=False)
class Template:
    """An estimator as it was given. Only its clones are ever fitted."""

    estimator: Any
    setting: str

    def __post_init__(self) -> None:
        if not isinstance(self.estimator, BaseEstimator):
            raise InputError(
                f"`{self.setting}` must be a scikit-learn estimator, such as Ridge(), "
                f"not {self.estimator!r}."
            )
        needed = "predict_proba" if self.classifies else "predict"
        if not hasattr(self.estimator, needed):
            raise self.refusal(f"has no `{needed}`")

    @property
    def classifies(self) -> bool:
        return is_classifier(self.estimator)

    @property
    def name(self) -> str:
        return _name(self.estimator)

    def refusal(self, reason: str) -> InputError:
        return InputError(f"`{self.setting}` ({self.name}) {reason}.")

    def fit(
        self,
        features: Features,
        inputs: tuple[Input, ...],
        target: np.ndarray,
        units: Units,
        run: Run,
    ) -> Fitted:
        """A classifier's `target` holds class numbers from 0."""
        run.report(0)
        columns = Columns.of(self.estimator, features, inputs)
        table, weighted = columns.frame(features.values), {}
        if np.ptp(units.weight) > 1e-9:
            if (keyword := _weight_keyword(self.estimator)) is None:
                raise self.refusal("takes no `sample_weight`, and this fit weights its rows")
            weighted[keyword] = units.weight
        varies = np.ptp(target) > 0
        if self.classifies:
            target = target.astype(np.int64)
            varies = (np.bincount(target) >= FEWEST_IN_CLASS).sum() > 1
        clusters = units.clusters
        if clusters < FEWEST_CLUSTERS or table.empty or not varies:
            mean = DummyClassifier() if self.classifies else DummyRegressor()
            return Fitted(mean.fit(table, target, units.weight), columns, self.setting)

        estimator, rng = clone(self.estimator), run.rng(self.setting)
        unseeded = [key for key, value in _named(estimator, "random_state") if value is None]
        estimator.set_params(**{key: int(rng.integers(2**31)) for key in unseeded})
        if clusters < len(units):
            estimator.set_params(**self._cluster_splits(units, rng))
        # With routing on, a Pipeline would refuse the weights unless its steps had asked for them.
        with _running(self.setting, estimator), config_context(enable_metadata_routing=False):
            estimator.fit(table, target, **weighted)
        return Fitted(estimator, columns, self.setting)

    def _cluster_splits(self, units: Units, rng: np.random.Generator) -> dict[str, Any]:
        """The parameters that make the estimator's own cross-validation keep clusters whole."""
        for key, value in _named(self.estimator, "early_stopping"):
            if value is True or (value == "auto" and len(units) > ROWS_FOR_EARLY_STOPPING):
                raise self.refusal(f"would split a `cluster` to stop early. Set {key}=False")
        searches = dict(_named(self.estimator, "cv"))
        if len(searches) > 1:
            raise self.refusal(
                f"cross-validates more than once ({', '.join(searches)}), and only one such split "
                "can keep each `cluster` whole"
            )
        for key, given in searches.items():
            count = given if isinstance(given, int) else getattr(given, "n_splits", INNER_FOLDS)
            fold = units.folds(count, rng)
            held = (fold == index for index in np.unique(fold))
            searches[key] = [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]
        return searches


def _named(estimator: Any, name: str) -> list[tuple[str, Any]]:
    """The parameters of this name, at any depth."""
    return [item for item in estimator.get_params().items() if item[0].split("__")[-1] == name]


def _name(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        return _name(estimator[-1])
    inner = getattr(estimator, "regressor", None)
    return type(estimator).__name__ if inner is None else _name(inner)


def _weight_keyword(estimator: Any) -> str | None:
    """The argument of `fit` that carries row weights to the final model, if there is one."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{step}__{keyword}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    # A search, or another wrapper, passes its arguments on.
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    return None if inner is None else _weight_keyword(inner)


@contextmanager
def _running(setting: str, estimator: Any) -> Iterator[None]:
    """Run the estimator on one thread, as the folds fill the cores, and name it if it fails."""
    try:
        with _OPENMP.limit(limits=1):
            yield
    except (ValueError, TypeError) as error:
        raise InputError(f"`{setting}` ({_name(estimator)}) failed: {error}") from error
