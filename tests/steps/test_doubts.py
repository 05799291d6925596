"""Steps that cannot be done, what they leave open, and what comes after the decision."""

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core import InputError, OpenQuestions, prepare, read_table
from otr_core.steps.periods import term_time
from tests.steps.university import FILES, QUESTION, SCHOOL, STEPS
from tests.studies import QUESTION as TRIAL
from tests.studies import answered, codes, trial

JOIN = {"step": "join", "other": "b", "on": "id"}
LAG = {"step": "previous", "name": "lag", "column": "x", "person": "id", "period": "term"}


def settled(tables, steps, words):
    with pytest.raises(OpenQuestions) as raised:
        prepare(tables, steps)
    (answer,) = (a for a in raised.value.questions[0].answers if words in a.label.lower())
    return prepare(tables, answer.settings["prepare"])


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (JOIN, r"would repeat people: “b” has several rows for “1” \(rows 2 and 4\)"),
        (JOIN | {"other_on": "z"}, "No row has a match"),
        (JOIN | {"other": "d"}, "needs a table named “d”"),
        ({"step": "stack", "others": ["b"]}, "Only one of “a” and “b” has “x”"),
        ({"step": "eval", "code": "1"}, "Invalid value 'eval'"),
        ({"step": "bands", "name": "x", "column": "x", "cuts": [1]}, "column “x” already"),
        ({"step": "bands", "name": "n", "column": "x", "cuts": [2, 1]}, "must rise"),
        ({"step": "bands", "name": "n", "column": "term", "cuts": [1]}, "“early” in row 2"),
        ({"step": "bands", "name": "n", "column": "xx", "cuts": [1]}, "no column “xx”"),
        (
            {"step": "score", "name": "n", "column": "term", "scores": {"early": 1}},
            "“late” in row 3",
        ),
        (LAG, "do not show their order"),
        (LAG | {"person": "term", "period": "k", "order": ["p"]}, "Rows 2 and 4 have the same"),
        (
            {"step": "summarize", "on": "term", "values": [{"how": "only", "column": "x"}]},
            "two values for one key, in rows 2 and 4",
        ),
        (
            {
                "step": "flag",
                "name": "n",
                "when": [{"column": "term", "test": "in", "value": "erly"}],
            },
            "“erly”, which it never holds",
        ),
    ],
)
def test_a_bad_step_names_its_cause_and_changes_no_table(step, cause):
    a = read_table(b"id,x,term,k\n1,5,early,p\n2,6,late,p\n3,7,early,p\n")
    tables = {"a": a, "b": read_table(b"id,z\n1,8\n2,9\n1,7\n"), "c": a[:1], "e": a[:1]}
    before = {name: table.copy() for name, table in tables.items()}
    with pytest.raises(InputError, match=cause):
        prepare(tables, [step])
    assert all(tables[name].equals(table) for name, table in before.items())


def test_a_key_that_would_explode_is_refused():
    day = pd.Timestamp("2024-01-01")
    table = pd.DataFrame({"site": np.ones(5000, int), "day": day})
    values = [{"how": "count", "when": "before"}]
    step = {"step": "summarize", "other": "b", "on": "site", "values": values}
    with pytest.raises(InputError, match="25,000,000 rows, past the limit"):
        prepare({"a": table, "b": table}, [step | {"order": "day", "decision": "day"}])


def test_ids_keep_their_zeros_and_match_without_them_only_if_the_user_says_so():
    tables = {"a": read_table(b"id,x\n007,1\n120,2\n"), "b": read_table(b"id,z\n7,8\n120,9\n")}
    same = settled(tables, [JOIN], "the same")
    assert same.to_dict("list") == {"id": ["007", "120"], "x": [1, 2], "z": [8, 9]}
    assert list(settled(tables, [JOIN], "differ").z.isna()) == [True, False]
    stack = {"step": "stack", "others": ["b"]}
    stacked = prepare({name: table[["id"]] for name, table in tables.items()}, [stack])
    assert list(stacked.id) == ["007", "120", "7", "120"]


def test_each_file_keeps_its_own_date_order_and_an_open_one_is_asked_about():
    a = read_table(b"id,start,other\n1,01/02/2024,12/31/2024\n2,01/03/2024,12/30/2024\n")
    step = {"step": "elapsed", "name": "days", "start": "start", "end": "end"}
    b = read_table(b"id,end,more\n1,01/02/2024,31/12/2024\n2,01/03/2024,30/12/2024\n")
    assert list(prepare({"a": a, "b": b}, [JOIN, step]).days) == [30, 58]
    b = read_table(b"id,end\n1,01/02/2024\n2,01/03/2024\n")
    assert list(settled({"a": a, "b": b}, [JOIN, step], "day").days) == [30, 58]


def test_rows_keep_their_numbers_through_steps():
    table = trial().assign(id=range(300), y=lambda t: t.y.astype(str).mask(t.index == 250, "x1"))
    twice = pd.concat([table, table[["id"]]]).sort_values("id", kind="stable")
    frame = read_table(b"A title\n\n" + twice.to_csv(index=False).encode())
    with pytest.raises(InputError, match="row 504"):
        otr_core.review(frame, **TRIAL, prepare=[{"step": "summarize", "on": "id"}])


def test_terms_are_put_in_order_and_an_academic_year_is_asked_about():
    for labels in (
        ["2021FA", "2022SP", "2022SU", "2022FA"],
        ["Fall 2021-22", "Spring 2021-22", "Fall 2022-23"],
        ["FA21", "WI22", "SP22"],
        ["2021-Q4", "2022-Q1"],
    ):
        assert np.all(np.diff([term_time(label) for label in labels]) > 0)
    terms = ["2021FA", "2021SP", "2021SP", "2022FA"]
    table = pd.DataFrame({"id": [1, 1, 2, 2], "term": terms, "x": [1, 2, 3, 4]})
    assert list(settled(table, [LAG], "fall").lag.fillna(0)) == [0, 1, 0, 3]


def test_a_later_value_is_no_covariate_nor_condition_and_filters_only_with_a_warning():
    stayed = [{"column": "stayed", "test": "in", "value": [1]}]
    steps = [*STEPS, {"step": "flag", "name": "kept", "when": stayed}]
    settings = QUESTION | {"prepare": steps, "outcome": "term_gpa"}
    with pytest.raises(InputError, match="“kept” cannot be used for a covariate"):
        otr_core.review(FILES, **settings | {"covariates": ["hs_gpa", "kept"]})
    with pytest.raises(InputError, match="“stayed” cannot be used for eligibility"):
        otr_core.review(FILES, **settings, forbid=[{"arm": "Y", "when": stayed}])
    for filtered in ({"where": stayed}, {"prepare": [*steps, {"step": "keep", "when": stayed}]}):
        kept = answered(FILES, settings | filtered, "Keep it")
        assert "later_filter" in codes(otr_core.review(FILES, **kept))


@pytest.mark.parametrize("column", ["grant", "term_gpa"])
def test_a_covariate_whose_time_the_steps_leave_open_is_asked_about(column):
    settings = QUESTION | {"prepare": STEPS, "covariates": ["hs_gpa", column]}
    review = otr_core.review(FILES, **answered(FILES, settings, "before"))
    assert len(review.study.table) == len(SCHOOL.table)
    with pytest.raises(InputError, match="known only after the decision"):
        otr_core.review(FILES, **answered(FILES, settings, "came after"))


def test_what_is_worked_out_from_the_outcome_is_no_covariate():
    steps = [
        {"step": "calculate", "name": "change", "how": "difference", "columns": ["y", "score"]}
    ]
    with pytest.raises(InputError, match="worked out from “y”"):
        otr_core.review(trial(), **TRIAL | {"covariates": ["change"]}, prepare=steps)
    both = {"outcome": "change", "covariates": ["y", "score"]}
    with pytest.raises(InputError, match="from covariates alone"):
        otr_core.review(trial(), **TRIAL | both, prepare=steps)


def test_a_correction_reaches_the_columns_made_from_it():
    table = trial().assign(y=lambda t: t.y.mask(t.index < 5, 999))
    steps = [
        {"step": "calculate", "name": "change", "how": "difference", "columns": ["y", "score"]}
    ]
    settings = TRIAL | {"outcome": "change", "prepare": steps, "recode": {"y": {"999": None}}}
    study = otr_core.review(table, **answered(table, settings, "Replace")).study
    assert np.isnan(study.outcome.values).sum() == 5


def test_where_a_persons_visits_conflict_the_user_says_which_counts():
    people = trial().assign(id=range(300))
    visits = [
        people.drop(columns="y").assign(visit="start"),
        people[["id"]].assign(visit="month 3", y=people.y + 1, score=people.score + 1),
        people[["id", "y"]].assign(visit="month 6"),
    ]
    table = pd.concat(visits, ignore_index=True)
    study = otr_core.review(table, **answered(table, TRIAL | {"id": "id"}, "month 6")).study
    assert np.allclose(study.table[["y", "score", "age"]], people[["y", "score", "age"]])


def test_a_join_settles_no_cell_that_its_own_file_leaves_open():
    a = pd.DataFrame({"id": [1, 2, 3], "ticked": ["1,2", "2,3", "1"]})
    b = read_table(b"id,z,seen\n1,0.5,01/02/2024\n2,1.5,01/03/2024\n")
    assert list(prepare({"a": a, "b": b}, [JOIN]).ticked) == list(a.ticked) == ["1,2", "2,3", "1"]


def test_an_event_s_date_and_the_outcome_itself_come_after_the_decision():
    start = pd.Timestamp("2024-01-01")
    table = trial().assign(start=start, seen=start + pd.to_timedelta(np.arange(1, 301), "D"))
    table["died"] = table.seen.where(table.y < 0)
    dates = {"start": "start", "dates": "died", "last_seen": "seen"}
    steps = [
        {"step": "elapsed", "name": "followed", "start": "start", "end": "seen"},
        {"step": "time_to_event", "name": "days", "event": "dead", **dates},
    ]
    with pytest.raises(InputError, match="“followed” cannot be used for a covariate"):
        otr_core.review(table, **TRIAL | {"covariates": ["followed"]}, prepare=steps)
    high = {"step": "keep", "when": [{"column": "y", "test": ">", "value": 0}]}
    with pytest.raises(OpenQuestions, match="chosen by “y”, which comes after"):
        otr_core.review(table, **TRIAL, prepare=[high])
