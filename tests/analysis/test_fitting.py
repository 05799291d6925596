import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

from otr_core import Spec
from otr_core.analysis import adjustment
from otr_core.analysis.fitting import run
from otr_core.basics.errors import Cancelled
from otr_core.report.sentences import tone, verdict_sentences
from otr_core.result import Result
from tests.studies import QUESTION, fit, trial


def test_values_and_gains_are_the_true_ones_on_the_outcomes_own_scale():
    table = trial(4000).assign(y=lambda t: 10 - t.y)
    summary = fit(table, better="lower", method="aipw_tree").summary()
    assert summary["verdict"] == "personalize"
    for key, truth in {"rule": 8.5, "gain_over_best_arm": 1.5, "gain_over_current": 1.5}.items():
        assert abs(summary[key]["estimate"] - truth) < 3 * summary[key]["se"]
    assert summary["stages"][0]["agreement"] == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("method", ["auto", "aipw_tree"])
def test_held_out_outcomes_cannot_change_the_rule_that_they_test(method):
    table = trial()
    result = fit(table, method=method)
    advised = result.evaluation.held.stages[0]
    table.loc[result.study.units.row[advised.row[advised.block >= 3]], "y"] *= -5
    again = fit(table, method=method).evaluation.held.stages[0]
    unseen = advised.block <= 3
    np.testing.assert_array_equal(advised.predicted[unseen], again.predicted[unseen])
    assert not np.allclose(advised.predicted[~unseen], again.predicted[~unseen])


@pytest.mark.parametrize("benefit", [0, 0.3])
def test_no_gain_is_invented_when_all_benefit_alike(benefit):
    tables = (
        trial(150, seed, effect=0).assign(y=lambda t: t.y + benefit * (t.arm == "b"))
        for seed in range(12)
    )
    verdicts = [fit(table, propensity="randomized").rule.verdict.verdict for table in tables]
    assert verdicts.count("personalize") <= 1


def test_repeating_rows_in_their_cluster_buys_no_precision():
    table = trial(400).assign(person=range(400))
    once = fit(table, cluster="person").summary()["contrasts"]["b"]
    thrice = fit(pd.concat([table] * 3), cluster="person", id="person").summary()["contrasts"]["b"]
    assert thrice["se"] == pytest.approx(once["se"], rel=0.1)


def test_the_winner_of_a_comparison_is_tested_as_a_procedure():
    result = fit(trial(600).assign(age=lambda t: (t.age + 15) % 60), compare=["aipw_tree"])
    assert result.rule.method == "aipw_tree"
    by_method, held = result.by_method, result.evaluation.held
    first = held.stages[0].block == 1  # nothing had yet shown which is better
    np.testing.assert_array_equal(held.value[first], by_method["q"].value[first])
    np.testing.assert_array_equal(held.value[~first], by_method["aipw_tree"].value[~first])
    assert result.comparison().low[1] > 0


def test_another_method_reuses_the_nuisances_and_another_outcome_does_not(monkeypatch):
    table, spec = trial(), Spec.build(**QUESTION, method="aipw_tree")

    def summary(table, previous=None):
        return Result.of(run(table, spec, previous=previous)).summary()

    earlier, fresh, changed = fit(table), summary(table), table.assign(y=-table.y)
    assert summary(changed, earlier) == summary(changed)
    monkeypatch.setattr(adjustment, "score_study", None)
    assert summary(table, earlier) == fresh


def test_any_number_of_workers_gives_one_result():
    with joblib.parallel_config(backend="sequential"):
        alone = fit(trial(), method="auto")
    assert alone.rule.to_bytes() == fit(trial(), method="auto").rule.to_bytes()


def test_progress_reaches_the_end_and_can_cancel():
    shares = []
    fit(trial(), progress=lambda share, message: shares.append(share))
    assert (shares[0], shares[-1]) == (0, 1)

    def cancel(share, message):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        fit(trial(), progress=cancel)


def test_a_new_process_advises_alike_without_the_fitting_libraries(tmp_path):
    rule = fit(trial(), method="auto").rule
    rule.save(tmp_path / "rule.otr")
    script = (
        "import sys; sys.modules.update(sklearn=None, numba=None, jax=None, scipy=None)\n"
        "import otr_core; from tests.studies import trial\n"
        "print(otr_core.load_rule(sys.argv[1]).recommend(trial()).to_csv(), end='')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "rule.otr"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.splitlines() == rule.recommend(trial()).to_csv().splitlines()


@pytest.mark.parametrize(("benefit", "rivals"), [(0.15, ("a",)), (1, ())])
def test_the_best_single_arm_is_preferred_only_if_its_lead_is_proven(benefit, rivals):
    table = trial(seed=1, effect=0).assign(y=lambda t: t.y + benefit * (t.arm == "b"))
    rule = fit(table).rule
    assert (rule.verdict.best_arm, rule.verdict.rivals) == ("b", rivals)
    assert ("not clearly better" in verdict_sentences(rule)[-1]) == bool(rivals)
    assert tone(rule, is_checked=True) == ("info" if rivals else "good")
    assert tone(rule) == "info"  # not randomized, and the rule alone cannot show its checks
