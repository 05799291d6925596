"""One cell that cannot be read costs one person their advice, and nobody else."""

import pandas as pd
import pytest

from otr_core import InputError
from otr_core.findings import OpenQuestions
from otr_core.rules.drift import drift
from tests.studies import fit, trial


@pytest.fixture(scope="module")
def rule():
    return fit(trial()).rule


def cohort(*cells):
    people = trial(40, seed=1).astype({"age": int}).astype({"age": str}).set_axis([7, 3] * 20)
    people.iloc[: len(cells), people.columns.get_loc("age")] = cells
    return people


@pytest.mark.parametrize("cell", ["see notes", "inf", "1,234"])
def test_the_others_get_the_advice_that_they_would_get_alone(rule, cell):
    people = cohort(cell)
    advisers = [rule.recommend, rule.expected, rule.effects, lambda p: rule.allocate(p, {"b": 5})]
    for advise in advisers:
        advice = advise(people)
        pd.testing.assert_frame_equal(advice.iloc[1:], advise(people.iloc[1:]))
        assert advice.select_dtypes("number").iloc[0].isna().all()
        if "flags" in advice:
            assert advice["recommended"].iloc[0] == ""
            assert advice["flags"].iloc[0] == "no advice: age cannot be read"


def test_unreadable_cells_are_not_counted_as_blanks(rule):
    assert drift(rule.stage(), rule.rows, cohort(*["unknown"] * 15)) == ()


@pytest.mark.parametrize("people", [cohort(*["old"] * 40), cohort("old").head(1)])
def test_a_wrong_column_or_a_single_person_gets_the_error(rule, people):
    with pytest.raises(InputError, match="“age” has “old” in row 1, which is not a number"):
        rule.recommend(people)


def test_a_column_with_two_readings_is_told_how_to_write_it(rule):
    with pytest.raises(InputError, match=r"two ways.*Write the numbers") as raised:
        rule.recommend(cohort(*["1,234"] * 40))
    assert not isinstance(raised.value, OpenQuestions)
