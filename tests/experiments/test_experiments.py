from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import otr_core
from otr_core.cli import main
from otr_core.experiments.known_effects import SIMULATIONS
from otr_core.experiments.paired import GAP, Experiment
from otr_core.experiments.running import Design, run_experiment

TOY = SIMULATIONS["toy"].study(2)
QUICK = Design.build(methods=["q"], group_dro=[False], datasets=2, initializations=1)


def test_methods_are_crossed_with_the_factors_that_they_have():
    design = Design.build(methods=["tarnet", "q"], options={"width": 32})
    cells = [(name, o.group_dro, getattr(o, "folds", None)) for name, o in design.cells()]
    assert cells.count(("tarnet", True, 5)) == 2
    assert cells[8:] == [("q", False, None), ("q", True, None)]
    assert design.fits == 250


def test_errors_are_those_of_an_ordinary_fit_on_the_training_rows():
    runs = run_experiment([TOY], QUICK).runs.set_index(["dataset", "rows", "group"])
    table = TOY.table[TOY.table.dataset == 2]
    settings = {"treatment": "arm", "outcome": "outcome", "covariates": ["x", "group"]}
    rule = otr_core.fit(table[~table.test], better="higher", method="q", **settings).rule
    people = table[table.test & (table.group == "smaller")]
    expected = rule.expected(people)
    miss = expected.treated - expected.untreated - (people.mean_treated - people.mean_untreated)
    found = runs.loc[2, "test", "smaller"]
    assert (found.people, found.effect_error) == pytest.approx((250, np.sqrt(np.mean(miss**2))))


def test_a_column_of_effects_serves_as_well_as_a_column_per_arm():
    table = TOY.table.assign(effect=lambda t: t.mean_treated - t.mean_untreated)
    studies = [TOY, TOY._replace(name="effects", table=table, truth={"treated": "effect"})]
    first, second = (runs for _, runs in run_experiment(studies, QUICK).runs.groupby("study"))
    np.testing.assert_allclose(first.effect_error, second.effect_error)


def test_intervals_are_paired_and_rest_on_the_data_sets():
    rng = np.random.default_rng(0)
    keys = ["dataset", "initialization", "group_dro", "group"]
    runs = pd.DataFrame(product(range(5), range(3), [False, True], "ab"), columns=keys)
    helped = runs.group_dro & (runs.group == "b")
    logs = 3 * runs.dataset + (runs.group == "b") - 0.2 * helped + rng.normal(0, 0.05, len(runs))
    runs = runs.assign(effect_error=np.exp(logs), prediction_error=1.0, study="s", rows="test")
    found = Experiment(runs.assign(method="q", group_heads=None, folds=None))
    changes = found.view("s", "effect_error", "test")[1].set_index("group")
    assert changes.real.to_dict() == {"a": False, "b": True, GAP: True}
    means = logs[runs.group == "b"].groupby([runs.group_dro, runs.dataset]).mean()
    ends = stats.ttest_rel(means[True], means[False]).confidence_interval()
    assert (changes.low["b"], changes.high["b"]) == pytest.approx(np.expm1(ends))


@pytest.mark.parametrize(
    ("study", "design", "cause"),
    [
        ({"truth": {}}, {}, "for every arm"),
        ({"truth": {"other": "x"}, "spec": TOY.spec.changed(covariates=[])}, {}, "other"),
        ({"truth": {"treated": "x"}}, {}, "cannot be a covariate"),
        ({"test": "x"}, {}, "yes or no"),
        ({"spec": TOY.spec.changed(group=None)}, {}, "needs a `group`"),
        ({}, {"datasets": 3}, "2 data sets apart"),
        ({}, {"datasets": 1}, "datasets"),
        ({}, {"options": {"width": 32}}, "width"),
        ({}, {"methods": ["tnet"], "datasets": 100, "initializations": 100}, "the most is"),
    ],
)
def test_refusals_name_their_cause(study, design, cause):
    with pytest.raises(otr_core.InputError, match=cause):
        settings = {"methods": ["q"], "datasets": 2} | design
        run_experiment([TOY._replace(**study)], Design.build(**settings))


def test_one_command_runs_a_file_and_a_simulation(tmp_path, capfd):
    TOY.table.head(200).to_csv(tmp_path / "own.csv", index=False)
    flags = "--treatment arm --outcome outcome --covariates x,group --group group --simulated toy "
    flags += "--truth untreated=mean_untreated,treated=mean_treated --methods q --datasets 2 "
    flags += "--initializations 1 --out"
    command = ["experiment", str(tmp_path / "own.csv"), *flags.split(), str(tmp_path / "out.csv")]
    assert main(command) == 0
    assert "Group DRO: on against off" in capfd.readouterr().out
    runs = pd.read_csv(tmp_path / "out.csv")
    assert runs.groupby("study").size().tolist() == [16, 16]
    assert runs.query("study == 'own.csv by group' and rows == 'test'").people.sum() == 4 * 50
    assert main(command) == 2
    assert "already exists" in capfd.readouterr().err
