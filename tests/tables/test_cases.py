"""Invented files as clinics and registrars keep them, through Python and the command line."""

import json
from pathlib import Path

import pandas as pd
import pytest

import otr_core
from otr_core.cli import main
from tests.studies import answered

CASES = Path(__file__).parents[1] / "cases"
USUAL = {"treatment": "arm", "better": "higher", "covariates": ["age", "sex"], "method": "q"}
TIMED = {"outcome": "stop", "event": "died", "horizon": 10}
TICKS = {"outcome": "GPA", "covariates": ["Age"]}


def plain(file, arm, outcome):
    """Each arm's mean, worked out from the file by pandas alone."""
    return lambda: (lambda t: outcome(t).groupby(arm(t)).mean().to_dict())(
        pd.read_csv(CASES / file)
    )


def by_arm(table):
    return table.arm


# The file, its settings, the answer to each question, and each arm's mean with a tolerance.
ASKED = [
    (
        "unknown_outcome.csv",
        {"outcome": "recovered", "event_value": "Yes"},
        ["missing"] * 3,
        lambda: {"new": 0.74, "usual": 0.55},
        0.03,
    ),
    (
        "code_9_in_yes_no.csv",
        {"outcome": "improved"},
        ["missing"],
        plain("code_9_in_yes_no.csv", by_arm, lambda t: t.improved.where(t.improved < 9)),
        0.03,
    ),
    (
        "code_9_in_yes_no.csv",
        {"outcome": "pain", "better": "lower"},
        ["missing"],
        plain("code_9_in_yes_no.csv", by_arm, lambda t: t.pain.where(t.pain <= 10)),
        0.2,
    ),
    (
        "repeated_usubjid.csv",
        {"outcome": "AVAL"},
        ["Week 12"],
        plain("repeated_usubjid.csv", by_arm, lambda t: t.AVAL.where(t.AVISIT == "Week 12")),
        0.8,
    ),
    (
        "start_stop_rows.csv",
        TIMED | {"id": "PtID"},
        ["Join"],
        lambda: {"new": 7.4, "usual": 6.2},
        0.15,
    ),
    ("start_stop_rows.csv", TIMED, ["Join"], lambda: {"new": 7.4, "usual": 6.2}, 0.15),
    (
        "competing_event.csv",
        {"outcome": "months", "event": "status", "event_value": "relapse", "horizon": 18},
        ["unrelated", "event too"],
        lambda: {"new": 9.0, "usual": 12.9},
        0.2,
    ),
    (
        "flag_or_blank.csv",
        {"treatment": "COACHFL", "outcome": "STOPFL"},
        ["got none", "did not happen"],
        plain("flag_or_blank.csv", lambda t: t.COACHFL.fillna("No"), lambda t: t.STOPFL.notna()),
        0.03,
    ),
    (
        "ticks.csv",
        TICKS | {"treatment": "Program"},
        ["got none"],
        plain("ticks.csv", lambda t: t.Program.fillna("none"), lambda t: t.GPA),
        0.1,
    ),
]


@pytest.mark.parametrize(("file", "settings", "answers", "right", "within"), ASKED)
def test_a_question_and_then_the_right_means(
    file, settings, answers, right, within, tmp_path, capsys
):
    table, spec = otr_core.read_table(CASES / file), tmp_path / "settings.json"
    command = ["fit", str(CASES / file), "--spec", str(spec), "--json"]
    spec.write_text(json.dumps(USUAL | settings))
    assert main(command) == 2 and "`" in capsys.readouterr().err  # a setting is named

    settings = answered(table, USUAL | settings, *answers)
    arms = otr_core.fit(table, **settings).summary()["arms"]
    assert {arm: mean["estimate"] for arm, mean in arms.items()} == pytest.approx(
        right(), abs=within
    )
    spec.write_text(json.dumps(settings))
    assert main(command) == 0 and json.loads(capsys.readouterr().out)["arms"] == arms


def test_start_and_stop_rows_are_no_cluster_even_without_an_id():
    table = otr_core.read_table(CASES / "start_stop_rows.csv")
    for shown, more in [(table, {"cluster": "PtID"}), (table.drop(columns="PtID"), {})]:
        settings = answered(shown, USUAL | TIMED | more, "Join")
        assert len(otr_core.review(shown, **settings).study) == table.PtID.nunique()


def test_ticked_programs_combine():
    table = otr_core.read_table(CASES / "ticks.csv")
    settings = USUAL | TICKS | {"treatment": ["Tutoring", "Coaching"]}
    review = otr_core.review(table, **answered(table, settings, "got none", "got none"))
    assert list(review.arms.index) == ["none", "Tutoring", "Coaching", "Tutoring + Coaching"]
    assert review.arms.people["none"] == (table.Tutoring.isna() & table.Coaching.isna()).sum()


def test_letter_grades_are_scored():
    table = otr_core.read_table(CASES / "registrar_mix.csv")
    settings = answered(table, USUAL | {"outcome": "grade"}, "letter grades", "Missing")
    values = otr_core.review(table, **settings).values.set_index("value")
    assert (values.role["B+"], values.role["W"]) == ("an amount", "missing")
    assert settings["recode"]["grade"]["B+"] == 3.3


def test_replacements_keep_a_decimal_comma_file_s_numbers():
    table = otr_core.read_table(CASES / "decimal_comma_recode.csv")
    recode = {"dosis": {"999": "0"}, "gew": {"999": "75,5"}, "krea": {"<0,5": 0.25}}
    settings = USUAL | {"outcome": "y", "covariates": list(recode), "recode": recode}
    study = otr_core.review(table, **settings).study
    dose, weight, creatinine = study.stages[0].x.T
    assert dose[1] == 1.125 and dose[2] == 0 and creatinine[0] == 0.25
    assert (weight[table.gew == 999] == 75.5).all() and (table.gew == 999).any()


def test_bounds_are_listed():
    settings = USUAL | {"outcome": "score", "covariates": ["egfr", "troponin", "age"]}
    cells = otr_core.review(otr_core.read_table(CASES / "lab_bounds.csv"), **settings).cells
    read = dict(zip(cells.written, cells.read_as, strict=True))
    assert read == {">90": "90", "<0.01": "0.01", "90+": "90"}


def test_the_command_line_shows_each_value_s_role_before_a_fit(capsys):
    flags = "--treatment arm --outcome status --event-value relapse,died --better lower --review"
    assert (
        main(["fit", str(CASES / "competing_event.csv"), *flags.split(), "--covariates=age"]) == 0
    )
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["status", "died", "the", "event", "123", "21"] in lines


def test_a_named_person_s_rows_that_do_not_conflict_are_joined_unasked():
    table = otr_core.read_table(CASES / "redcap_events.csv")
    arms = otr_core.fit(table, **USUAL, outcome="score", id="record_id").summary()["arms"]
    right = plain("redcap_events.csv", lambda t: t.arm.ffill(), lambda t: t.score)()
    assert {arm: mean["estimate"] for arm, mean in arms.items()} == pytest.approx(right, abs=0.8)


def test_visits_are_found_without_an_id_but_a_sorted_table_is_left_alone():
    table = otr_core.read_table(CASES / "repeated_usubjid.csv").drop(columns="USUBJID")
    settings = USUAL | {"outcome": "AVAL"}
    study = otr_core.review(table, **answered(table, settings, "cluster")).study
    assert 98 <= study.units.cluster_count <= 100  # neighbours may be alike by chance
    others = otr_core.read_table(CASES / "arm_without_events.csv").sort_values(
        ["arm", "sex", "age"]
    )
    assert otr_core.review(others, **USUAL, outcome="stroke").study.units.cluster_count == 400
