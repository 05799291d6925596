from functools import cache

import numpy as np
import pandas as pd
import pytest

import otr_core
from benchmarks.checks import CASES, COMFORTING, diagnosis, fit_case
from otr_core.report.figures import gallery
from tests.cases.awkward_studies import hidden_twin_of_a_covariate
from tests.studies import codes, fit, trial


@cache
def fitted(name):
    return fit_case(CASES[name], 1)


@pytest.mark.parametrize("name", CASES)
def test_a_check_comforts_only_where_its_assumption_holds(name):
    case = CASES[name]
    assert (diagnosis(fitted(name), case.check).status in COMFORTING) != case.violated


@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].check == "balance"])
def test_balance_is_fine_just_when_every_dot_is_left_of_the_line(name):
    found = diagnosis(fitted(name), "balance")
    (exhibit,) = gallery.of_diagnosis(fitted(name), found)
    widest, line = max(exhibit.figure.data[1].x), exhibit.figure.layout.shapes[0].x0
    assert (found.status == "good") == (widest <= line)
    assert float(found.sentence.split("gap is ")[1].split()[0]) == pytest.approx(widest, abs=0.006)


@pytest.mark.parametrize("name", ["hidden-twin", "large-real-effect"])
def test_a_result_is_fragile_just_when_its_bar_ends_before_the_line(name):
    found = diagnosis(fitted(name), "confounding")
    (exhibit,) = gallery.of_diagnosis(fitted(name), found)
    needed, line = exhibit.figure.data[0].x[0], exhibit.figure.layout.shapes[0].x0
    assert found.status == ("caution" if needed <= line else "untestable")
    assert f"{needed:.1%}" in found.sentence


def test_a_tiny_study_cannot_tell():
    table = trial(40, seed=3).assign(score=lambda t: t.score + 0.5 * (t.arm == "b"))
    result = fit(table, evaluate=False)
    assert {diagnosis(result, code).status for code in ("overlap", "balance")} == {"unknown"}


def test_a_covariate_is_rated_on_the_scale_of_its_hidden_twin():
    table, settings = hidden_twin_of_a_covariate()
    checks = fit(table, **settings, evaluate=False).checks[0]
    assert checks.covariate_strengths.strength[0] > checks.robustness.robustness_value[0]


def test_unused_columns_are_named_unless_they_are_noise_or_follow_from_the_outcome():
    rng = np.random.default_rng(0)
    severity, noise = rng.normal(size=(2, 1500))
    arm, died = (rng.logistic(size=1500) < severity + shift for shift in (0, -1))
    table = trial(1500).assign(arm=1 * arm, y=1 * died, severity=severity, noise=noise)
    table["ever_died"] = 1 * (died | (rng.logistic(size=1500) < severity))
    table["name"] = [f"Person {number}" for number in range(1500)]
    result = fit(table, evaluate=False)
    assert result.checks[0].unused_confounders == ("severity",)
    assert "unused_confounders" in codes(result)
    assert "good" not in {check.status for check in result.checks[0].all}
    adjusted = fit(table, covariates=["age", "severity"], evaluate=False)
    assert "unused_confounders" not in codes(adjusted)


def test_a_failed_negative_control_travels_in_the_rule():
    assert "negative_control_failed" in {
        c.code for c in fitted("control-shares-the-bias").rule.cautions
    }
    assert fitted("no-bias").rule.cautions == ()


@pytest.mark.parametrize(("column", "why"), [("age", "already in"), ("ward", "yes/no column")])
def test_an_unfit_negative_control_is_refused(column, why):
    table = trial(90).assign(ward=pd.Series(list("ABC") * 30))
    with pytest.raises(otr_core.InputError, match=why):
        fit(table, negative_control=column)
