"""What is proposed for exports of the usual shapes. All of them are invented."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core import read_table
from otr_core.steps.proposals import propose
from otr_core.steps.running import Worked
from tests.steps.university import FILES, SCHOOL
from tests.studies import trial

CASES = Path(__file__).parents[1] / "cases"


def accepted(tables, *titles):
    worked = Worked.start(tables)
    for words in titles:
        (proposal,) = (p for p in propose(worked.tables, worked.steps) if words in p.title)
        for step in proposal.steps:
            worked = worked.then(step)
    return worked


def titles(worked):
    return [proposal.title for proposal in propose(worked.tables, worked.steps)]


@pytest.mark.parametrize("order", list(itertools.permutations(FILES))[::2])
def test_four_proposals_make_the_registrars_table(order):
    files = {name: FILES[name] for name in order}
    table = accepted(files, "students", "attendance", "next", "term_gpa").table.frame
    pd.testing.assert_frame_equal(table, SCHOOL.table, check_like=True, check_dtype=False)


def test_a_tidy_table_gets_no_proposal():
    assert not titles(accepted(trial()))
    assert not titles(
        accepted(SCHOOL.students.assign(year=[2023, 2024] * (len(SCHOOL.students) // 2)))
    )


def test_files_are_stacked_and_a_key_is_found_under_another_name():
    people = trial().assign(mrn=[f"M{n:04d}" for n in range(300)])
    labs = pd.DataFrame({"Patient": people.mrn.repeat(2), "sodium": np.arange(600.0)})
    worked = accepted({"labs": labs, "a": people[:100], "b": people[100:]}, "Stack", "labs")
    assert list(worked.table.frame["mean sodium"]) == list(np.arange(0.5, 600, 2))


def test_redcap_events_reach_a_result():
    worked = accepted(read_table(CASES / "redcap_events.csv"), "one row per record")
    question = {"treatment": "arm", "outcome": "score", "better": "higher", "covariates": ["age"]}
    study = otr_core.review(worked.table, prepare=worked.steps, **question).study
    assert (
        len(study) == study.table.record_id.nunique() and not np.isnan(study.outcome.values).any()
    )


def test_redcap_with_its_dictionary_arms_and_checkboxes():
    data = read_table(
        b"record_id,redcap_event_name,sex,race___1,race___2,wt,visit_complete\n"
        b"01,base_arm_1,1,1,0,70,2\n01,end_arm_1,,,,68,0\n"
        b"02,base_arm_2,2,0,1,80,2\n02,end_arm_2,,,,81,2\n"
    )
    dictionary = read_table(
        b'"Variable / Field Name","Form Name","Field Type","Field Label",'
        b'"Choices, Calculations, OR Slider Labels"\n'
        b'record_id,main,text,Record,\nsex,main,radio,<b>Sex</b>,"1, Female | 2, Male"\n'
        b'race,main,checkbox,Race,"1, Asian | 2, Black, or African"\nwt,visit,text,Weight:,\n'
    )
    worked = accepted({"data": data, "codes": dictionary}, "dictionary", "per record")
    assert worked.table.frame.to_dict("list") == {
        "Record": ["01", "02"],
        "Sex": ["Female", "Male"],
        "race: Asian": [1, 0],
        "race: Black, or African": [0, 1],
        "first event": ["base_arm_1", "base_arm_2"],
        "Weight (base)": [70, 80],
        "Weight (end)": [68, 81],
    }
    assert not titles(worked)
    labelled = accepted(read_table(CASES / "redcap_labels.csv"), "checkboxes")
    assert "History: Asthma" in labelled.table.frame


def test_qualtrics():
    survey = read_table(CASES / "qualtrics_three_headers.csv")
    survey["Status"] = np.where(survey.index < 3, "Survey Preview", "IP Address")
    table = accepted(survey, "previews", "questions", "Which apply?").table.frame
    assert len(table) == len(survey) - 3
    assert list(table["Which apply?: 3"] == "Y") == list(survey.Q3[3:].str.contains("3"))


def test_adam():
    subjects = pd.DataFrame({"USUBJID": ["S-1", "S-2"], "TRT01P": ["drug", "placebo"]})
    scores = pd.DataFrame(
        [
            ("S-1", "Baseline", 10, "Y", "Y", None),
            ("S-1", "Week 8", 12, None, "Y", None),
            ("S-1", "Week 8", 99, None, None, None),
            ("S-2", "Baseline", 20, "Y", "Y", None),
            ("S-2", "Week 8", 20, None, "Y", "LOCF"),
        ],
        columns=["USUBJID", "AVISIT", "AVAL", "ABLFL", "ANL01FL", "DTYPE"],
    ).assign(PARAMCD="TOT")
    times = subjects.assign(PARAMCD="OS", AVAL=[30, 40], CNSR=[0, 2])
    worked = accepted({"adtte": times, "adqs": scores, "adsl": subjects}, "adqs", "adtte")
    table = worked.table.frame.fillna(-1)
    assert list(table["TOT (baseline)"]) == [10, 20] and list(table["TOT (Week 8)"]) == [12, -1]
    assert list(table["OS time"]) == [30, 40] and list(table["OS event"]) == ["Y", "N"]
    question = {"treatment": "TRT01P", "outcome": "OS time", "better": "higher"}
    with pytest.raises(otr_core.InputError, match="only after the decision"):
        otr_core.review(worked.table, prepare=worked.steps, covariates=["TOT (Week 8)"], **question)
