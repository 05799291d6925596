import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.analysis.fitting import run
from otr_core.basics.units import Units
from otr_core.evidence.groups import effect_error
from otr_core.experiments.known_effects import SIMULATIONS
from otr_core.report.groups import group_table
from otr_core.report.text import as_text
from otr_core.result import Result
from otr_core.tables.examples import EXAMPLES
from otr_core.tables.simulated import Rng
from tests.studies import codes, fit, trial

MINORITY = SIMULATIONS["minority"]
TABLE = MINORITY.draw(Rng(0), 3000).assign(
    coin=Rng(1).randint(2, size=3000), ward=np.where(np.arange(3000) < 12, "rare", "usual")
)


@cache
def neglecting():
    return run(TABLE, MINORITY.spec.changed(method="q"))


def measure(audit, name):
    return audit.measures[audit.measures.measure == name].set_index("group")


def test_a_harmed_minority_is_named_though_the_rule_cannot_see_it():
    result = neglecting()
    assert list(result.groups.groups.verdict) == ["better", "worse"]
    assert {"group_worse_off", "group_gap"} <= codes(result)
    assert f"smaller ({(TABLE.group == 'smaller').sum()} people): would do worse" in as_text(result)
    saved = json.loads(json.dumps(Result.of(result).summary(), allow_nan=False))["groups"]
    assert [group["verdict"] for group in saved["groups"]] == ["better", "worse"]


def test_the_measures_match_the_truth():
    rule, audit = neglecting().rule, neglecting().groups
    for label, people in TABLE.groupby("group"):
        treated = rule.recommend(people).recommended == "treated"
        effect = people.mean_treated - people.mean_untreated
        expected = rule.expected(people)
        predicted = expected.treated.where(people.arm == "treated", expected.untreated)
        trained = np.sqrt(np.mean((people.outcome - predicted) ** 2))
        assert measure(audit, "training_error").estimate[label] == pytest.approx(trained)
        shares = measure(audit, "share").query("arm == 'treated'")
        assert shares.estimate[label] == pytest.approx(treated.mean())
        gain = measure(audit, "gain_over_current").loc[label]
        assert gain.low < np.mean((treated - 0.5) * effect) < gain.high
        error = np.sqrt(np.mean((rule.effects(people).treated - effect) ** 2))
        assert measure(audit, "effect_error").low[label] < error


def test_the_groups_gains_add_up_to_the_whole():
    audit, verdict = neglecting().groups, neglecting().rule.verdict
    for name in ("gain_over_current", "gain_over_best_arm"):
        pooled = np.average(measure(audit, name).estimate, weights=audit.groups.held_out)
        assert pooled == pytest.approx(getattr(verdict, name).estimate)


def test_groups_dealt_at_random_raise_no_alarm():
    assert neglecting().audit("coin").findings == ()


@cache
def at_different_risks():
    """The drug helps everyone alike; the old die far more often."""
    rng, table = np.random.default_rng(1), trial(2000)
    died = rng.random(2000) < np.where(table.age > 50, 0.45, 0.1) - 0.07 * (table.arm == "b")
    ward = np.where(np.arange(2000) < 7, "tiny ward", "main")
    later = {"ever_died": 1 * (died | (rng.random(2000) < 0.3)), "ward": ward}
    table = table.assign(y=1 * died, old=np.where(table.age > 50, "old", "young"), **later)
    return fit(table, better="lower", covariates=["old"], propensity="randomized")


def test_different_base_rates_are_not_called_bias():
    audit = at_different_risks().audit("old")
    assert audit.gaps.set_index("measure").differs["held_out_error"]
    assert audit.findings == ()
    table = group_table(audit, at_different_risks().rule.scale)
    assert table["Gain over current practice"].str.contains(" in 100 ").all()
    assert list(table["The rule advises"]) == ["100% “b”"] * 2


def test_a_column_that_follows_from_the_outcome_gets_no_verdict():
    audit = at_different_risks().audit("ever_died")
    assert [finding.code for finding in audit.findings] == ["groups_come_later"]
    assert set(audit.groups.verdict) == {"not_causal"}


def test_any_audit_reaches_the_report_without_its_small_groups():
    report = otr_core.report_html(at_different_risks(), group="ward")
    assert "each group of “ward”" in report
    assert "tiny ward" not in report


def test_a_small_group_is_not_judged():
    audit = neglecting().audit("ward")
    assert audit.groups.verdict[0] == "too_small"
    assert set(audit.measures.measure[audit.measures.group == "rare"]) == {"share", "share_given"}
    assert audit.gaps.empty
    assert [finding.code for finding in audit.findings] == ["group_too_small"]


def test_the_outcome_cannot_define_groups_and_an_untested_rule_has_no_audit():
    with pytest.raises(otr_core.InputError, match="it is the outcome"):
        neglecting().audit("outcome")
    assert fit(trial(60), group="age", evaluate=False).summary()["groups"] is None


def test_the_audit_is_in_the_outcomes_unit_whichever_way_is_better():
    table = trial(300)
    plain = fit(table, group="age").groups.measures
    flipped = fit(table.assign(y=5 - 10 * table.y), group="age", better="lower").groups.measures
    factor = np.where(plain.measure.str.startswith("share"), 1, 10)
    np.testing.assert_allclose(flipped.estimate, factor * plain.estimate, rtol=1e-3, atol=1e-3)


def test_a_later_stage_is_audited_on_its_own_arms():
    example = EXAMPLES["two_stages"]
    table = example.table().head(400)
    table["second"] = table.second.str.lower()
    audit = run(table, example.spec.changed(method="q", folds=2)).audit("X1", stage=2)
    assert set(audit.measures.arm) == {"", "a", "b", "c"}
    assert np.isfinite(audit.measures[["estimate", "low", "high"]]).all(axis=None)


@pytest.mark.parametrize("slope", [0.0, 0.5])
def test_effect_error_is_unbiased_and_covered_despite_noise(slope):
    rng, found = np.random.default_rng(0), []
    for _ in range(300):
        predicted, rival, noise = rng.normal(size=(3, 1, 400))
        observed = (1 + slope) * predicted + slope * rival + 3 * noise
        found.append(effect_error(Units.independent(400), observed, predicted, rival).interval())
    found = pd.DataFrame([(f.estimate, f.low <= 2 * slope**2 <= f.high) for f in found])
    assert found[0].mean() == pytest.approx(2 * slope**2, abs=0.04)
    assert found[1].mean() > 0.88


def test_rows_repeated_within_a_cluster_do_not_count_as_effect_error():
    arrays = np.random.default_rng(0).normal(size=(3, 2, 100))
    once = effect_error(Units.independent(100), *arrays)
    doubled = Units(np.arange(200), np.ones(200), np.tile(np.arange(100), 2), 100)
    twice = effect_error(doubled, *np.tile(arrays, 2))
    assert (twice.value, twice.se) == pytest.approx((once.value, once.se))
