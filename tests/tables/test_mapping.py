import numpy as np
import pandas as pd
import pytest

from otr_core import InputError, Spec
from otr_core.findings.terms import OpenTerm
from otr_core.tables.examples import EXAMPLES
from otr_core.tables.mapping import build_study
from tests.studies import QUESTION, codes, trial

TABLE = trial(200)
NUMBER = np.arange(200)


def study(table=TABLE, **settings):
    return build_study(table, Spec.build(**QUESTION | settings))


def with_covariate(values, **settings):
    return study(TABLE.assign(extra=values), covariates=["age", "extra"], **settings)


def test_every_excluded_row_has_its_reason():
    table = TABLE.assign(w=1.0, site=NUMBER % 20, keep="yes")
    table.loc[0, "keep"], table.loc[1, "w"], table.loc[2, "site"] = "no", 0, np.nan
    table.loc[3, "arm"], table.loc[4, "arm"] = None, "rare"
    where = [{"column": "keep", "test": "in", "value": ["yes"]}]
    found = study(table, weight="w", cluster="site", where=where)
    assert list(found.excluded.row) == [1, 2, 3, 4, 5]
    for reason, word in zip(
        found.excluded.reason, ["filter", "weight", "cluster", "treatment", "rare"], strict=True
    ):
        assert word in reason
    assert found.arm_sizes().people.sum() == len(found) == 195


def test_several_columns_give_their_observed_combinations():
    table = TABLE.assign(tutor=NUMBER % 2, grant=np.where(NUMBER % 4 == 3, "Yes", "No"))
    (stage,) = study(table, treatment=["tutor", "grant"]).stages
    assert stage.arms == ("none", "tutor", "tutor + grant")
    assert stage.programs.tolist() == [[0, 0], [1, 0], [1, 1]]


def test_numeric_arms_keep_their_spelling_and_settings_may_use_numbers():
    (stage,) = study(
        TABLE.assign(arm=1000.0 * (NUMBER % 3)), reference=2000, costs={1000: 1}
    ).stages
    assert (stage.arms, stage.reference) == (("0", "1000", "2000"), 2)


def test_event_values_and_recoding():
    table = TABLE.assign(y=np.array([1, 2, 3, 9])[NUMBER % 4])
    found = study(table, event_value=[1, 2], recode={"y": {9: None}}, better="lower")
    np.testing.assert_array_equal(found.outcome.values[:4], [0, 0, 1, np.nan])
    assert "missing_outcomes" in codes(found)


def test_known_chances_may_be_columns_and_leave_one_arm_out():
    chance = np.where(NUMBER % 2, 0.25, 0.5)
    (stage,) = study(TABLE.assign(chance=chance), propensity={"b": "chance"}).stages
    np.testing.assert_allclose(stage.known_propensities, np.c_[1 - chance, chance])


@pytest.mark.parametrize(
    ("changes", "settings", "cause"),
    [
        ({}, {"better": None}, "better"),
        ({}, {"covariates": None}, "covariates"),
        ({}, {"colour": "red"}, "colour"),
        ({}, {"covariates": ["height"]}, "height"),
        ({}, {"covariates": ["y"]}, "one role"),
        ({}, {"reference": "c"}, "not an arm"),
        ({}, {"rule_covariates": ["y"]}, "not a covariate"),
        ({}, {"propensity": {"a": 0.5, "b": 0.7}}, "add up"),
        ({}, {"capacity": {"a": 0.5, "b": 0.5}}, "without a `capacity`"),
        (
            {},
            {"forbid": [{"arm": "b", "when": [{"column": "y", "test": "<", "value": 0}]}]},
            "the outcome",
        ),
        ({}, {"forbid": [{"arm": arm, "when": []} for arm in "ab"]}, "open to everyone"),
        ({}, {"where": [{"column": "age", "test": ">", "value": 200}]}, "No row is left"),
        ({"y": NUMBER + 1, "censored": NUMBER % 2}, {"event": "censored"}, "event_value"),
        ({"arm": "a"}, {}, "only one arm"),
        ({"arm": NUMBER / 7}, {}, "dose"),
        ({"y": 3}, {}, "constant"),
        ({"y": np.where(NUMBER % 2, "dead", "alive")}, {}, "event_value"),
        ({"y": np.where(NUMBER < 3, 999, TABLE.y)}, {}, "999"),
        ({"score": 2 * TABLE.y + 1}, {}, "repeats the outcome"),
        ({"score": TABLE.arm == "a"}, {}, "repeats the treatment"),
        ({"w": NUMBER - 1}, {"weight": "w"}, "negative in row 1"),
        ({"person": NUMBER // 2}, {"id": "person"}, "as the cluster"),
        ({"site": NUMBER % 3}, {"cluster": "site"}, "3 clusters"),
    ],
)
def test_bad_input_is_refused_by_its_cause(changes, settings, cause):
    with pytest.raises(InputError, match=cause):
        study(TABLE.assign(**changes), **settings)


@pytest.mark.parametrize(
    ("values", "code", "kept"),
    [
        (NUMBER + 1000, "id_covariate", False),
        ([f"Person {number}" for number in NUMBER], "id_covariate", False),
        (7, "constant_covariate", False),
        (NUMBER % 4 + 1, "numeric_codes", True),
        (TABLE.y + TABLE.score / 10, "outcome_copy", True),
        ((TABLE.arm == "b") * (NUMBER % 2), "follows_treatment", True),
        (TABLE.score + (TABLE.arm == "b"), "imbalance", True),
    ],
)
def test_mistakes_in_the_covariates_are_found(values, code, kept):
    found = with_covariate(values, propensity="randomized")
    assert any(f.code == code and "extra" in f.columns for f in found.findings)
    assert ("extra" in found.stages[0].encoder.names) == kept


def test_a_clean_table_has_no_findings():
    assert study(propensity="randomized").findings == ()


def test_an_unmapped_id_that_repeats_is_asked_about():
    with pytest.raises(InputError, match="patient_id"):
        study(pd.concat([TABLE.assign(patient_id=NUMBER)] * 2))


def test_a_later_measurement_cannot_reach_an_earlier_rule():
    example = EXAMPLES["two_stages"]
    first, second = build_study(example.table(), example.spec).stages
    assert {"interim", "first"} <= set(second.encoder.names) - set(first.encoder.names)
    ban = {"arm": "A", "when": [{"column": "interim", "test": "<", "value": 0}]}
    with pytest.raises(InputError, match="stage 2"):
        build_study(example.table(), example.spec.changed(forbid=[ban]))
    with pytest.raises(InputError, match="`costs` together with several `stages`"):
        example.spec.changed(costs={"A": 1})


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_maps_whole_and_its_settings_survive_a_file(name):
    example = EXAMPLES[name]
    left_out = build_study(example.table(), example.spec).left_out
    assert all(isinstance(rows, OpenTerm) for rows in left_out)  # the people still to be advised
    assert Spec.from_json(example.spec.to_json()) == example.spec


def test_newer_settings_are_refused():
    with pytest.raises(InputError, match="newer release"):
        Spec.from_json('{"version": 2}')
