import numpy as np
import pandas as pd
import pytest

from otr_core import InputError
from otr_core.scoring.censoring import _expected_beyond, augmented
from tests.studies import fit, trial

TIMES = np.arange(1.0, 6.0)


def exact_mean(event, loss, assumed_event, assumed_loss):
    """The stand-in's mean over every history of geometric event and censoring times, to time 6."""
    steps = np.arange(5)
    reached = ((1 - event) * (1 - loss)) ** np.arange(6)
    chance = np.r_[reached[:5] * event, reached[:5] * (1 - event) * loss, reached[5]]
    complete = np.r_[np.ones(5), np.zeros(5), 1].astype(bool)
    expected = _expected_beyond(np.full((11, 5), assumed_event), TIMES, 6)
    history = np.r_[TIMES, TIMES, 6], complete, np.r_[steps, steps, 5]
    return chance @ augmented(*history, expected, np.full((11, 5), assumed_loss))[0]


@pytest.mark.parametrize(("wrong_event", "wrong_loss"), [(None, None), (0.5, None), (None, 0.15)])
def test_the_restricted_mean_is_exact_under_ties_with_either_curve_wrong(wrong_event, wrong_loss):
    groups = [(0.30, 0.25), (0.10, 0.05)]
    means = [exact_mean(e, c, wrong_event or e, wrong_loss or c) for e, c in groups]
    assert np.mean(means) == pytest.approx(3.8134, abs=1e-4)


def geometric_study(rows=8000):
    rng = np.random.default_rng(0)
    frail = rng.integers(2, size=rows)
    death, loss = (
        rng.geometric(np.where(frail, 0.3, 0.1)),
        rng.geometric(np.where(frail, 0.25, 0.05)),
    )
    columns = {"y": np.minimum(death, loss), "died": death <= loss, "frail": frail}
    return pd.DataFrame(columns).assign(arm=rng.choice(["a", "b"], rows))


@pytest.mark.parametrize(
    ("measure", "truth"), [("mean_time", 3.8134), ("survival", (0.7**6 + 0.9**6) / 2)]
)
def test_censoring_that_depends_on_a_covariate_is_allowed_for(measure, truth):
    result = fit(geometric_study(), covariates=["frail"], event="died", horizon=6, measure=measure)
    for found in result.summary()["arms"].values():
        assert abs(found["estimate"] - truth) < 3 * found["se"]
    np.testing.assert_allclose(result.survival_curves().loc[3.0], (0.7**3 + 0.9**3) / 2, atol=0.03)


def test_without_censoring_the_result_is_the_plain_one():
    table = trial().assign(y=lambda t: np.exp(t.y / 4), died=1)
    timed = fit(table, event="died", horizon=2).summary()
    plain = fit(table.assign(y=table.y.clip(upper=2))).summary()
    assert all(timed[key] == plain[key] for key in ("arms", "rule", "gain_over_best_arm", "shares"))


def test_a_horizon_beyond_follow_up_is_refused_with_one_that_works():
    table = geometric_study(400)
    with pytest.raises(InputError, match="would work") as refusal:
        fit(table, covariates=["frail"], event="died", horizon=500)
    advised = float(str(refusal.value).split()[-3])
    assert (
        fit(table, covariates=["frail"], event="died", horizon=advised).study.outcome.horizon
        == advised
    )


def test_missing_outcomes_are_weighted_for():
    rng = np.random.default_rng(1)
    table = trial(4000, effect=0)
    table.loc[(table.arm == "b") & (rng.logistic(size=4000) < 2 * table.score - 1), "y"] = np.nan
    summary = fit(table, evaluate=False).summary()
    assert table.groupby("arm").y.mean().diff()["b"] < -0.25
    assert summary["contrasts"]["b"]["estimate"] == pytest.approx(0, abs=0.12)
    assert summary["rows"]["missing_outcome"] == table.y.isna().sum()
