"""The forms for steps, without a browser."""

from pathlib import Path

import pytest

from pages.forms.step_kinds import FORMS
from tests.studies import fit, trial

CASES = Path(__file__).parents[1] / "cases"
PEOPLE = b"id,born,start,a,b\n01,2000-05-01,2024-04-30,4,2\n02,1990-01-01,2024-01-01,9,3\n"
VISITS = b"id,day,lab\n01,2024-04-01,5\n01,2024-06-01,7\n03,2024-01-01,1\n"


def labelled(widgets, label):
    return [widget for widget in widgets if widget.label.startswith(label)][-1]


def table(app):
    assert not app.exception, app.exception
    return app.session_state["visit"].table


@pytest.fixture
def app(open_app):
    app = open_app().file_uploader[0].upload("people.csv", PEOPLE).run()
    assert not any("step" in box.label for box in app.selectbox)  # a tidy file sees none of it
    app.toggle[0].set_value(True).run()
    return app.file_uploader[1].upload("visits.csv", VISITS).run()


def test_every_form_opens(app, words):
    for title in FORMS:
        labelled(app.selectbox, "Add a step").select(title).run()
        assert "went wrong" not in words(app) and labelled(app.selectbox, "To the table")


def test_a_step_is_previewed_added_undone_and_redone(app, words, turn_to):
    labelled(app.selectbox, "Add a step").select("Sum up another table for each row").run()
    labelled(app.selectbox, "The other table").select("visits").run()
    labelled(app.multiselect, "Key in this").set_value(["id"])
    labelled(app.multiselect, "Key in the other").set_value(["id"])
    labelled(app.selectbox, "The rows' date").select("day")
    labelled(app.selectbox, "The decision's date").select("start").run()
    labelled(app.selectbox, "Take").select("The last")
    labelled(app.selectbox, "Of the column").select("lab")
    labelled(app.selectbox, "From rows").select("Before the decision").run()
    assert "Without a match: 1 here, and 1 in “visits”" in words(app)
    assert "last lab" not in table(app)
    labelled(app.button, "Add this step").click().run()
    assert table(app)["last lab"].iloc[0] == 5
    turn_to(turn_to(app, "variables"), "data")
    assert len(app.session_state["visit"].settings["prepare"]) == 1
    labelled(app.button, "Undo").click().run()
    assert "last lab" not in table(app) and "prepare" not in app.session_state["visit"].settings
    labelled(app.button, "Redo").click().run()
    assert "last lab" in table(app)
    app.file_uploader[1].upload("visits.csv", VISITS.replace(b"lab", b"test")).run()
    assert "no column “lab”" in words(app) and "last lab" not in table(app)
    assert "last lab" in table(app.file_uploader[1].upload("visits.csv", VISITS).run())


def test_a_join_that_would_repeat_people_is_stopped(app, words):
    labelled(app.selectbox, "Add a step").select("Join another table").run()
    labelled(app.selectbox, "The other table").select("visits").run()
    labelled(app.multiselect, "Key in this").set_value(["id"])
    labelled(app.multiselect, "Key in the other").set_value(["id"]).run()
    assert "would repeat people" in words(app) and len(table(app)) == 2
    assert "Add this step" not in [button.label for button in app.button]


def test_a_known_export_is_offered_its_steps_and_a_corrected_file_keeps_them(open_app):
    data = (CASES / "redcap_events.csv").read_bytes()
    app = open_app().file_uploader[0].upload("export.csv", data).run()
    rows = len(table(app))
    next(button for button in app.button if "one row per record" in button.label).click().run()
    assert len(table(app)) == rows / 2
    shorter = b"\n".join(data.splitlines()[:41])
    assert len(table(app.file_uploader[0].set_value(("new.csv", shorter, "text/csv")).run())) == 20


def test_a_rule_is_checked_on_a_raw_file(open_app, words):
    step = {"step": "bands", "name": "band", "column": "age", "cuts": [50]}
    result = fit(trial(), prepare=[step], covariates=["band", "score"])
    app = open_app("check_rule", result=result)
    assert "age" in words(app)
    cases = trial(seed=1).to_csv(index=False).encode()
    labelled(app.file_uploader, "New cases").upload("new.csv", cases).run()
    assert labelled(app.button, "Check the rule")
