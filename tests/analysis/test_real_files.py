"""From files on disk through `otr fit` and `otr recommend`."""

import numpy as np
import pytest

import otr_core
from otr_core.cli import main
from tests.studies import fit, trial

QUESTION = "--treatment arm --outcome y --better higher --covariates age,score --method q"


def refusal(capsys, *arguments):
    assert main([str(argument) for argument in arguments]) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("changes", "name", "cause"),
    [
        ({"arm": ["Drug", " drug"] * 150}, "arm", "only one arm"),
        ({"y": ["1,0", "1"] * 150}, "y", "constant"),
        ({"arm": np.arange(300) / 8}, "arm", "dose"),
        ({"y": [1, 2, np.inf] * 100}, "y", "row 4, which is infinite"),
        ({"age": ["minor", *range(299)]}, "age", "row 2, which is not a number"),
    ],
)
def test_a_column_that_cannot_serve_is_named(changes, name, cause, tmp_path, capsys):
    trial().assign(**changes).to_csv(tmp_path / "trial.csv", index=False, sep=";", decimal=",")
    message = refusal(capsys, "fit", tmp_path / "trial.csv", *QUESTION.split())
    assert f"“{name}”" in message
    assert cause in message


def test_a_column_that_the_people_lack_is_named(tmp_path, capsys):
    fit(trial(), evaluate=False).rule.save(tmp_path / "rule.otr")
    (tmp_path / "people.csv").write_text("AGE,scores\n50,1\n")
    message = refusal(capsys, "recommend", tmp_path / "rule.otr", tmp_path / "people.csv")
    assert "no column “score”. Similar names: “scores”" in message


def test_recoding_does_not_read_a_number_anew():
    rule = fit(trial(), recode={"score": {"999": None}}, evaluate=False).rule
    european = otr_core.read_table(b"age;score\n50,5;1,234\n")
    assert rule.expected(european).equals(
        rule.expected(otr_core.read_table(b"age,score\n50.5,1.234\n"))
    )
