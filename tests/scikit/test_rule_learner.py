"""RuleLearner and the joblib export, as scikit-learn sees them."""

import io
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from otr_core import InputError, RuleLearner
from tests.studies import fit, trial

COVARIATES = ["age", "score"]
QUICK = {"outcome_model": LinearRegression(), "propensity": "randomized", "evaluate": False}


class Alternating(RuleLearner):
    """The checks know of no treatment, so the rows take turns."""

    def fit(self, X, y):
        return super().fit(X, y, self._turns(y))

    def score(self, X, y):
        return super().score(X, y, self._turns(y))

    def _turns(self, y):
        return None if y is None else np.arange(len(np.asarray(y))) % 2


@parametrize_with_checks(
    [Alternating("higher", "q", settings={"kinds": {"outcome": "number"}}, **QUICK)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_learns_the_same_rule_as_fit_and_returns_arms_as_given():
    table = trial(arms=(0, 10))
    learner = RuleLearner(better="higher", method="q")
    learner.fit(table[COVARIATES].set_axis(table.index[::-1]), table.y, treatment=table.arm)
    expected = fit(table).rule.recommend(table).recommended.astype(int)
    assert learner.predict(table[table.columns[::-1]]).tolist() == expected.tolist()
    with pytest.raises(InputError, match="enable_metadata_routing"):
        learner.score(table[COVARIATES], table.y)


@pytest.mark.parametrize(("better", "sign"), [("higher", 1), ("lower", -1)])
def test_the_score_is_the_rules_true_value_under_confounding(better, sign):
    def confounded(rows, seed):
        table, rng = trial(rows, seed), np.random.default_rng(seed + 9)
        treated = rng.random(rows) < 1 / (1 + np.exp(-table.score))
        y = 10 + 2 * table.score + treated * np.where(table.age > 50, 3, -3) + rng.normal(size=rows)
        return table[COVARIATES], sign * y, treated * 1

    learner = RuleLearner(better, "aipw_tree", costs={1: 1.0}, evaluate=False)
    X, y, treatment = confounded(3000, 1)
    treated = learner.fit(*confounded(600, 0)).predict(X)
    truth = np.mean(10 + 2 * X.score + treated * (np.where(X.age > 50, 3, -3) - 1))
    assert truth > 10.8 and learner.score(X, y, treatment) == pytest.approx(truth, abs=0.12)


def test_a_search_over_a_pipeline_finds_the_depth_that_the_rule_needs():
    table = trial(900)
    table["y"] += 6 * (table.arm == "b") * ((table.age < 35) * 1 - (table.age > 65))
    learner = RuleLearner("higher", "dr", base=DecisionTreeRegressor(min_samples_leaf=20), **QUICK)
    grid = {"rulelearner__base__max_depth": [1, 4]}
    search = GridSearchCV(make_pipeline(StandardScaler(), learner), grid, cv=3, error_score="raise")
    with config_context(enable_metadata_routing=True):
        search.fit(table[COVARIATES], table.y, treatment=table.arm)
    assert search.best_params_ == {"rulelearner__base__max_depth": 4}
    assert search.best_score_ == pytest.approx(1.5, abs=0.35)
    assert set(search.predict(table[COVARIATES])) == {"a", "b"}


def test_weights_and_groups_reach_the_fit():
    table = trial()
    learner = RuleLearner("higher", "q", **QUICK)
    learner.fit(table[COVARIATES], table.y, table.arm, table.age, np.arange(300) // 3)
    units = learner.result_.study.units
    assert units.cluster_count == 100
    np.testing.assert_allclose(units.weight, table.age[units.row] / table.age.mean(), rtol=1e-6)


def test_the_joblib_export_predicts_inside_a_pipeline():
    table = trial()
    rule = fit(table).rule
    estimator = joblib.load(io.BytesIO(rule.export("joblib")))
    in_years = FunctionTransformer(lambda people: people.assign(age=people.months / 12))
    pipeline, people = (
        make_pipeline(in_years, estimator),
        table.assign(months=table.age * 12, age=0),
    )
    advice = rule.recommend(table).recommended.tolist()
    assert pipeline.predict(people).tolist() == advice
    assert clone(pipeline).fit(people, table.y).predict(people).tolist() == advice


def test_a_joblib_file_of_the_first_release_gives_the_same_advice():
    estimator = joblib.load(Path(__file__).with_name("release-0.1.0.joblib"))
    people = [[30, 0], [49, 1], [52, -1], [70, 0]]
    assert make_pipeline(estimator).predict(people).tolist() == [*"aabb"]
