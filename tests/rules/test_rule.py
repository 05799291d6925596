import numpy as np
import pandas as pd
import pytest

from otr_core import InputError, load_rule
from otr_core.rules.regions import decision_intervals
from tests.studies import fit, trial


@pytest.fixture(scope="module")
def rule():
    return fit(trial(), recode={"score": {"999": None}}).rule


def test_values_outside_training_are_flagged_and_recoding_still_applies(rule):
    people = pd.DataFrame({"age": [50, 120, 50, 50], "score": [0, 0, None, 999]})
    flags = list(rule.recommend(people)["flags"])
    assert flags[:2] == ["", "age is outside the training range (20 to 80)"]
    assert flags[2] == flags[3] == "score is blank, which it never was in training"


def test_a_close_call_is_called_one(rule):
    crossing = decision_intervals(rule.stage(), np.zeros(2), 0)[0].high
    advice = rule.recommend(pd.DataFrame({"age": [25, crossing + 0.1, 75], "score": 0}))
    assert list(advice.too_close) == [False, True, False]
    assert (advice.advantage_low <= advice.advantage).all()
    assert (advice.advantage <= advice.advantage_high).all()


def test_a_missing_column_is_named(rule):
    with pytest.raises(InputError, match="score"):
        rule.recommend(pd.DataFrame({"age": [50]}))


def test_no_people_get_no_rows(rule):
    assert rule.recommend(trial().head(0)).empty


def test_a_save_never_overwrites_unasked(rule, tmp_path):
    path = tmp_path / "rule.otr"
    path.write_text("precious")
    with pytest.raises(InputError, match="already exists"):
        rule.save(path)
    assert path.read_text() == "precious"
    rule.save(path, overwrite=True)
    assert load_rule(path).rows == 300
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-200], "“old.otr” is damaged"),
        (lambda data: data.replace(b'"rows":300', b'"rows":301'), "checksum"),
        (lambda data: data.replace(b'"version":1', b'"version":99'), "newer release"),
        (lambda data: b"\x80\x04 a pickle", "not an OTR Advisor rule"),
    ],
)
def test_a_spoiled_file_is_refused_by_name(rule, tmp_path, spoil, cause):
    (tmp_path / "old.otr").write_bytes(spoil(rule.to_bytes()))
    with pytest.raises(InputError, match=cause):
        load_rule(tmp_path / "old.otr")


def test_the_file_holds_no_training_value():
    table = trial().assign(name=[f"Person {number}" for number in range(300)])
    text = fit(table, covariates=["age", "score", "name"]).rule.to_bytes().decode()
    assert "Person" not in text
    assert not any(f"{value:.8f}"[:-1] in text for value in [*table.score, *table.y])
