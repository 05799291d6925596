"""A user's estimators as nuisance models and as a meta-learner's base."""

import subprocess
import sys

import msgspec
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import (
    LassoCV,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor

import otr_core
from otr_core.basics.arrays import Features
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.engines.scikit.fitted import Template
from otr_core.engines.scikit.plain import plain_copy
from otr_core.rules.encoder import Input
from otr_core.rules.model import Model, Part
from otr_core.tables.examples import EXAMPLES
from tests.studies import codes, fit, trial

COVARIATES = ["age", "score"]
INPUTS = (Input("dose", "number"), Input("age", "number"), Input("site", "category", (*"abcd",)))


def forest(**settings):
    return ensemble.RandomForestRegressor(10, min_samples_leaf=5, random_state=0, **settings)


def awkward(rows, seed):
    """Tenths, which float32 cannot hold, with blanks and a category."""
    rng = np.random.default_rng(seed)
    x = np.c_[
        rng.normal(size=rows).round(1), rng.integers(20, 80, rows), rng.integers(4, size=rows)
    ]
    y = np.sin(2 * x[:, 0]) + x[:, 1] / 30 + (x[:, 2] == 2) + rng.normal(size=rows) / 3
    x[rng.random(x.shape) < [0.1, 0, 0.1]] = np.nan
    return Features(x, np.array([0, 0, 4])), y


def copied(estimator, most_nodes=10**6):
    """The copy, then its predictions and the estimator's for new rows."""
    (features, y), template = awkward(300, 0), Template(estimator, "base")
    y = y > 2 if template.classifies else y
    fitted = template.fit(features, INPUTS, y * 1.0, Units.independent(300), Run())
    copy, new = plain_copy(fitted, features, most_nodes, Run()), awkward(2000, 1)[0].values
    model = Model(1, tuple(map(Part, copy.predictors)))
    model.check(3)
    return copy, model.predict(new)[:, 0], fitted.predict(new)


@pytest.mark.parametrize(
    "estimator",
    [
        Ridge(),
        LogisticRegression(),
        make_pipeline(StandardScaler(), PCA(3), LassoCV()),
        make_pipeline(SimpleImputer(strategy="median"), Ridge()),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["site"]), (SimpleImputer(), ["dose"])),
            Ridge(),
        ),
        DecisionTreeRegressor(),
        ensemble.RandomForestRegressor(25),
        ensemble.RandomForestClassifier(10),
        ensemble.ExtraTreesRegressor(10),
        ensemble.GradientBoostingRegressor(n_estimators=30),
        ensemble.HistGradientBoostingRegressor(max_iter=30),
        make_pipeline(StandardScaler(), ensemble.RandomForestRegressor(10)),
        make_pipeline(SimpleImputer(strategy="median", add_indicator=True), forest()),
        make_pipeline(
            make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough"), forest()
        ),
        make_pipeline(
            make_column_transformer((OrdinalEncoder(), ["site"]), (StandardScaler(), ["dose"])),
            ensemble.HistGradientBoostingRegressor(max_iter=30),
        ),
        GridSearchCV(DecisionTreeRegressor(), {"max_depth": [2, 4]}),
    ],
    ids=lambda estimator: " ".join(repr(estimator).split())[:60],
)
def test_linear_models_and_trees_are_copied_exactly(estimator):
    copy, ours, theirs = copied(estimator)
    assert copy.fidelity is None
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize("estimator", [make_pipeline(StandardScaler(), SVR()), forest()])
def test_other_models_and_forests_too_large_to_save_are_distilled(estimator):
    copy, ours, theirs = copied(estimator, most_nodes=50)
    on_new_rows = 1 - np.var(ours - theirs) / np.var(theirs)
    assert on_new_rows > 0.9 and copy.fidelity == pytest.approx(on_new_rows, abs=0.05)


def test_trees_on_mixed_columns_are_not_taken_for_an_exact_copy():
    assert copied(make_pipeline(PCA(3), forest()))[0].fidelity < 1


def test_a_forest_after_a_strict_encoder_is_copied_and_still_advises_on_blanks():
    table = trial().assign(site=[*"nes"] * 100)
    coded = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    options = {"base": make_pipeline(coded, forest())}
    result = fit(table, covariates=["age", "site"], method="t", options=options, evaluate=False)
    assert "base_converted" in codes(result)
    people = pd.DataFrame({"age": [30, 70], "site": [None, "moon"]})
    assert result.rule.recommend(people).recommended.tolist() == [*"ab"]


def test_nuisances_equal_scikit_learns_own_cross_fitting_with_weights():
    table = trial().assign(w=np.random.default_rng(0).integers(1, 4, 300))
    outcome, propensity = (
        make_pipeline(StandardScaler(), LinearRegression()),
        LogisticRegression(C=1e9, tol=1e-9),
    )
    with config_context(enable_metadata_routing=True):
        result = fit(
            table, better="lower", weight="w", outcome_model=outcome, propensity_model=propensity
        )
    assert not hasattr(propensity, "coef_")
    scores = result.scores[0]
    rows = table.iloc[scores.units.row]
    expected = cross_val_predict(
        propensity,
        rows[COVARIATES],
        rows.arm,
        cv=PredefinedSplit(scores.fold),
        method="predict_proba",
        params={"sample_weight": rows.w},
    )
    np.testing.assert_allclose(scores.propensities, expected, atol=1e-4)
    held = scores.fold == 0
    others = rows[~held & (rows.arm == "b")]
    line = LinearRegression().fit(others[COVARIATES], others.y, others.w)
    found = result.rule.scale.outcomes(scores.predictions[held, 1])
    np.testing.assert_allclose(found, line.predict(rows[held][COVARIATES]), atol=1e-5)


def test_outcome_models_get_counts_as_counts_and_yes_no_as_labels_despite_blanks():
    table, rng = trial(600), np.random.default_rng(0)
    counts = table.assign(y=rng.poisson(np.where(table.arm == "b", 2, 5)))
    result = fit(counts, better="lower", outcome_model=PoissonRegressor(), evaluate=False)
    means = result.rule.scale.outcomes(result.scores[0].predictions.mean(0))
    assert means == pytest.approx([5, 2], abs=0.4)
    answers = table.assign(y=(table.y > 0).where(rng.random(600) > 0.1).astype(float))
    result = fit(answers, method="auto", outcome_model=LogisticRegression(), evaluate=False)
    assert np.corrcoef(result.scores[0].predictions[:, 1], result.people()[:, 0])[0, 1] > 0.8


def test_an_estimators_own_cross_validation_keeps_clusters_whole():
    features, y = awkward(60, 0)
    thrice = np.tile(np.arange(60), 3)
    units = Units(np.arange(180), np.ones(180), thrice, 60)
    search = GridSearchCV(KNeighborsRegressor(), {"n_neighbors": [1, 30]}, cv=3)
    noise = np.random.default_rng(0).permutation(y)[thrice]
    fitted = Template(search, "base").fit(features.take(thrice), INPUTS, noise, units, Run())
    assert fitted.estimator.best_params_ == {"n_neighbors": 30}
    table = fitted.columns.frame(features.values[thrice])
    assert clone(search).fit(table, noise).best_params_ == {"n_neighbors": 1}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"outcome_model": "forest"}, "`outcome_model` must be a scikit-learn estimator"),
        ({"outcome_model": Ridge}, "`outcome_model` must be a scikit-learn estimator"),
        ({"outcome_model": LogisticRegression()}, "`outcome_model`.*Give a regressor"),
        ({"outcome_model": Ridge(alpha=-1)}, r"`outcome_model` \(Ridge\) failed.*alpha"),
        ({"outcome_model": KNeighborsRegressor(), "weight": "age"}, "KNeighbors.*sample_weight"),
        (
            {
                "outcome_model": ensemble.HistGradientBoostingRegressor(early_stopping=True),
                "cluster": "site",
            },
            "`cluster`.*early_stopping=False",
        ),
        ({"propensity_model": Ridge()}, "`propensity_model`.*must be a classifier"),
        ({"propensity_model": SVC()}, "no `predict_proba`"),
        ({"propensity_model": LogisticRegression(), "propensity": "randomized"}, "needs no model"),
        ({"options": {"base": Ridge()}}, "is for the methods s, t, x, r, dr"),
        ({"method": "dr", "options": {"base": LogisticRegression()}}, "`base`.*Give a regressor"),
        ({"method": "r", "options": {"base": KNeighborsRegressor()}}, "`base`.*sample_weight"),
    ],
)
def test_what_cannot_be_respected_is_refused_by_name(settings, words):
    with pytest.raises(otr_core.InputError, match=words):
        fit(trial().assign(site=np.arange(300) // 3), **settings, evaluate=False)


@pytest.mark.parametrize("method", ["s", "t", "x", "r", "dr"])
def test_each_meta_learner_finds_the_rule_with_a_forest_among_three_arms(method):
    table, new = trial(600, arms="abc"), trial(500, seed=1)
    result = fit(table, method=method, options={"base": forest()}, evaluate=False)
    advice = otr_core.load_rule(result.rule.to_bytes()).recommend(new).recommended
    assert ((advice == "c") == (new.age > 50)).mean() > 0.93
    assert "base_converted" in codes(result)


def test_the_s_and_t_learners_equal_the_users_own_fits():
    table, new = trial(), trial(seed=1)[COVARIATES]
    result = fit(table, method="s", options={"base": forest()}, evaluate=False)
    rows = table.iloc[result.study.units.row]
    second = "ab"[result.study.stages[0].arms_as_they_appear()[1]]
    own = forest().fit(rows[COVARIATES].assign(arm=rows.arm == second), rows.y)
    np.testing.assert_allclose(result.rule.expected(new)[second], own.predict(new.assign(arm=True)))

    table["y"], logistic = (table.y > 0) * 1, LogisticRegression(tol=1e-10)
    rule = fit(table, method="t", options={"base": logistic}, evaluate=False).rule
    for arm, rows in table.groupby("arm"):
        own = clone(logistic).fit(rows[COVARIATES], rows.y).predict_proba(new)[:, 1]
        np.testing.assert_allclose(rule.expected(new)[arm], own, atol=1e-5)


def test_an_unseeded_estimator_gives_one_rule_and_a_distilled_one_says_so():
    settings = {"method": "t", "options": {"base": ensemble.ExtraTreesRegressor(3)}, "folds": 2}
    assert fit(trial(), **settings).rule.to_bytes() == fit(trial(), **settings).rule.to_bytes()
    settings = {"method": "dr", "options": {"base": SVR()}, "rule_covariates": ["age"]}
    result = fit(trial(), **settings, evaluate=False)
    assert "base_distilled" in codes(result)
    assert result.rule.recommend(pd.DataFrame({"age": [30, 70]})).recommended.tolist() == [*"ab"]


def test_a_rule_with_a_users_forest_advises_without_scikit_learn(tmp_path):
    rule = fit(trial(), method="t", options={"base": forest()}, folds=2).rule
    rule.save(tmp_path / "rule.otr")
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "import otr_core; from tests.studies import trial\n"
        "print(otr_core.load_rule(sys.argv[1]).recommend(trial()).to_csv(), end='')"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script, tmp_path / "rule.otr"], text=True
    )
    assert printed.splitlines() == rule.recommend(trial()).to_csv().splitlines()


@pytest.mark.parametrize("name", ["two_stages", "survival_trial", "limited_seats"])
def test_estimators_serve_stages_censoring_and_capacity(name):
    example = EXAMPLES[name]
    settings = msgspec.to_builtins(example.spec) | {"method": "dr", "evaluate": False}
    table, base = example.table(), DecisionTreeRegressor(max_depth=3, min_samples_leaf=30)
    own = otr_core.fit(table, **settings, options={"base": base}, outcome_model=Ridge())
    usual = otr_core.fit(table, **settings).summary()["arms"]
    for arm, found in own.summary()["arms"].items():
        assert abs(found["estimate"] - usual[arm]["estimate"]) < 2 * found["se"]
    assert "base_converted" in codes(own)
