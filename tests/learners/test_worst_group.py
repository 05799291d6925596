from dataclasses import replace

import numpy as np
import pytest

import otr_core
from otr_core.experiments.known_effects import SIMULATIONS
from otr_core.learners.worst_group import training_groups
from otr_core.tables.simulated import Rng
from tests.studies import codes, fit, trial

MINORITY = SIMULATIONS["minority"]


def both(table, **settings):
    return [
        fit(table, group="group", evaluate=False, options={"group_dro": dro}, **settings)
        for dro in (False, True)
    ]


@pytest.mark.parametrize("method", ["q", "aipw_tree"])
def test_reweighting_helps_a_neglected_minority(method):
    table, people = MINORITY.draw(Rng(0), 2000), MINORITY.draw(Rng(1), 5000)
    people = people[people.group == "smaller"]
    settings = {"outcome": "outcome", "covariates": MINORITY.covariates, "reference": "untreated"}
    plain, robust = both(table, method=method, **settings)
    truth = people.mean_treated - people.mean_untreated
    before, after = (np.std(r.rule.effects(people).treated - truth) for r in (plain, robust))
    assert after < 0.75 * before
    assert "group_dro_used" in codes(robust)


def test_where_it_does_not_help_the_rule_is_unchanged_and_says_so():
    table = trial(400).assign(group=np.arange(400) % 5 == 0)
    plain, robust = both(table)
    assert "group_dro_unused" in codes(robust)
    assert plain.rule.effects(table).equals(robust.rule.effects(table))


def test_it_needs_a_group():
    with pytest.raises(otr_core.InputError, match="needs groups"):
        fit(trial(), options={"group_dro": True})


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([40, 30, 8, 7], [40, 30, 15]), ([30, 53, 2], [30, 55]), ([5] * 17, [85])],
)
def test_very_small_groups_do_not_steer(sizes, expected):
    scores = fit(trial(85), evaluate=False).scores[0]
    group = np.repeat(np.arange(len(sizes)), sizes)
    assert np.bincount(training_groups(replace(scores, group=group))).tolist() == expected
