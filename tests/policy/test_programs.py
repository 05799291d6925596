"""Treatments that combine: a setting that names a program counts everyone who gets it."""

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

from otr_core import InputError
from otr_core.evidence.comparators import _shares
from otr_core.report.tree import nodes, tree_sentences
from otr_core.rules.library import add_rule, earlier_versions, saved_rules
from otr_core.rules.programs import Programs
from tests.studies import fit, trial

BOTH = ["tutoring", "grant"]
YOUNG = [{"column": "age", "test": "<", "value": 70}]


def factorial(rows=2000, seed=0, together=0.0):
    """Tutoring adds 0 to 3 with age, and a grant adds 1 + score."""
    table, rng = trial(rows, seed, effect=0), np.random.default_rng(seed + 100)
    tutoring, grant = rng.integers(2, size=(2, rows))
    gain = tutoring * (table.age - 20) / 20 + grant * (1 + table.score + together * tutoring)
    return table.assign(tutoring=tutoring, grant=grant, y=table.y + gain)


def gets(advice, program):
    return advice.recommended.str.contains(program)


@pytest.mark.parametrize("method", ["q", "aipw_tree"])
def test_a_capacity_counts_every_combination(method):
    capacity = {"tutoring": 0.15, "grant": 0.3}
    rule = fit(factorial(), treatment=BOTH, method=method, capacity=capacity, evaluate=False).rule
    advice = rule.recommend(people := factorial())
    for program, share in capacity.items():
        assert (
            share - (0.1 if method == "aipw_tree" else 0.01) < gets(advice, program).mean() <= share
        )
    assert people.age[gets(advice, "tutoring")].mean() > 60
    seated = rule.allocate(people, {"grant": 900})
    assert gets(seated, "grant").sum() == 900 and gets(seated, "tutoring").sum() <= 300


def test_the_single_choices_keep_to_the_programs_capacity():
    programs = Programs.of(BOTH, ["none", "tutoring", "grant", "tutoring + grant"])
    capacity = programs.capacity({"tutoring": 0.1, "grant": 0.3})
    shares = _shares([3, 1, 2, 0], np.ones((5, 4), bool), capacity, np.ones(5))
    assert shares[0] == pytest.approx([0.7, 0, 0.2, 0.1])


def test_costs_add_up_unless_a_combination_has_its_own():
    costs = {"tutoring": 1, "grant": 0.5}
    for more, both in [({}, 1.5), ({"tutoring + grant": 1.2}, 1.2)]:
        rule = fit(factorial(300), treatment=BOTH, costs=more | costs, evaluate=False).rule
        assert rule.stage().prices == pytest.approx([0, 1, 0.5, both])
    with pytest.raises(InputError, match="not an arm or a program"):
        fit(factorial(300), treatment=BOTH, costs={"tutor": 1})


def test_eligibility_covers_every_combination_and_so_does_an_earlier_release_s_list():
    forbid, people = [{"arm": "tutoring", "when": YOUNG}], factorial(300, seed=1)
    rule = fit(factorial(), treatment=BOTH, forbid=forbid, evaluate=False).rule
    assert list(gets(rule.recommend(people), "tutoring")) == list(people.age >= 70)
    earlier = replace(rule, stages=(replace(rule.stage(), bars=rule.stage().bars[:1]),))
    assert people.age[gets(earlier.recommend(people), "tutoring")].min() < 70
    assert people.age[gets(earlier.allocate(people, {"grant": 50}), "tutoring")].min() >= 70


def test_each_program_has_a_waiting_list():
    rule, people = fit(factorial(), treatment=BOTH, evaluate=False).rule, factorial(300, seed=1)
    found = rule.allocate(people, {"tutoring": 30, "grant": 20})
    assert [gets(found, program).sum() for program in BOTH] == [30, 20]
    assert people.score[found["waiting_place: grant"] <= 20].min() > 0.8
    assert found["waiting_place: grant"][gets(found, "grant")].isna().all()


def test_one_waits_for_a_better_program_that_cannot_be_added_to_one_s_own():
    table, people = factorial().query("tutoring + grant < 2"), factorial(300, seed=1)
    found = fit(table, treatment=BOTH, evaluate=False).rule.allocate(people, {"grant": 20})
    waiting = found.dropna(subset="waiting_place").sort_values("waiting_place")
    assert set(waiting.index) == set(found.index[found.benefit_forgone > 0])
    assert waiting.benefit_forgone.is_monotonic_decreasing and gets(waiting, "tutoring").any()


def test_a_factorial_trial_s_reference_has_none_of_its_treatments():
    table = factorial(600).assign(heparin=np.resize(["L", "M", "N"], 600))
    table["aspirin"] = pd.Series(["N", "Y"])[table.grant].to_numpy()
    result = fit(table, treatment=["aspirin", "heparin"], evaluate=False)
    assert result.reference == "aspirin=N, heparin=N"
    programs = Programs.of(["aspirin", "heparin"], result.rule.stage().arms)
    assert programs.names == ("aspirin", "heparin=L", "heparin=M")
    assert programs.counted(["heparin", "heparin=L"], "seats").sum(0).tolist() == [4, 2]


def test_a_tree_says_who_is_outbid_and_that_it_went_deeper():
    table = factorial().assign(y=lambda t: t.y + 5 * t.tutoring)
    settings = {"method": "aipw_tree", "options": {"depth": 1}, "evaluate": False}
    result = fit(table, treatment="tutoring", capacity={1: 0.1}, **settings)
    assert any("“1” would do better than “0”" in s for s in tree_sentences(result.rule.stage()))
    depth = max(node.depth for node in nodes(result.rule.stage()))
    (note,) = (f.message for f in result.findings if f.code == "tree_split_for_seats")
    assert f"a depth of {depth}," in note


def test_the_library_keeps_the_rules_that_were_replaced(tmp_path):
    rules = [fit(trial(100, seed), evaluate=False).rule for seed in range(3)]
    for rule in rules:
        add_rule(tmp_path, "seats (fall)", rule, overwrite=True)
    kept = [*earlier_versions(tmp_path, "seats (fall)"), *saved_rules(tmp_path).values()]
    assert [path.read_bytes() for path in kept] == [rule.to_bytes() for rule in rules]


def test_an_export_flags_a_closed_program_once_as_the_rule_does():
    forbid = [{"arm": "tutoring", "when": YOUNG}]
    rule = fit(factorial(300), treatment=BOTH, forbid=forbid, evaluate=False).rule
    exported, person = {}, {"age": 30, "score": 0}
    exec(rule.export("python"), exported)
    assert exported["advice"](person)["flags"] == list(
        rule.recommend(pd.DataFrame([person]))["flags"]
    )
