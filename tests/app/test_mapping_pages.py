"""The Data and Variables pages."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.basics.spec import Spec
from otr_core.columns import describe_columns
from otr_core.tables.examples import EXAMPLES
from otr_core.tables.suggestions import suggest_roles


@pytest.fixture
def table():
    rng, rows = np.random.default_rng(0), 200
    return pd.DataFrame(
        {
            "patient_id": np.arange(rows),
            "age": rng.integers(20, 80, rows),
            "region": rng.integers(1, 5, rows),
            "site": rng.integers(0, 40, rows),
            "chance": 0.5,
            "weight": rng.uniform(1, 2, rows),
            "arm": rng.choice(["drug", "placebo"], rows),
            "score": rng.normal(size=rows),
            "dropout": rng.choice(["yes", "no"], rows),
            "state": rng.choice(["alive", "dead"], rows),
        }
    )


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def spec_of(app):
    assert not app.exception
    return app.session_state["visit"].spec


def answer(app, outcome="score"):
    labelled(app.multiselect, "Treatment").set_value(["arm"])
    labelled(app.selectbox, "Outcome").set_value(outcome)
    return labelled(app.multiselect, "Covariates").set_value(["age", "region"]).run()


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_opens_mapped_and_the_forms_leave_it_as_it_is(open_app, turn_to, words, name):
    app = open_app().button(f"example {name}").click().run()
    assert "rows will be used" in words(turn_to(app, "variables"))
    assert spec_of(turn_to(app, "fit")) == EXAMPLES[name].spec


def test_the_direction_is_never_assumed_nor_carried_to_another_outcome(open_app, words, table):
    app = answer(open_app("variables", table=table))
    assert app.radio[0].value is None and spec_of(app) is None
    assert "which way the outcome is better" in words(app)
    assert spec_of(app.radio[0].set_value("higher").run()).better == "higher"
    labelled(app.selectbox, "Outcome").set_value("dropout").run()
    assert "dropout is yes" in app.radio[0].label
    assert app.radio[0].value is None and spec_of(app) is None


def test_the_direction_is_asked_again_when_the_event_changes(open_app, table):
    app = answer(open_app("variables", table=table), "state")
    assert not app.radio
    labelled(app.multiselect, "Which values").set_value(["dead"]).run()
    assert spec_of(app.radio[0].set_value("lower").run()).event_value == "dead"
    labelled(app.multiselect, "Which values").set_value(["alive"]).run()
    assert app.radio[0].value is None and spec_of(app) is None


def test_a_time_is_not_fitted_as_a_plain_number_while_its_event_is_lacking(open_app, table):
    app = answer(open_app("variables", table=table)).radio[0].set_value("higher").run()
    assert spec_of(labelled(app.checkbox, "The outcome is a time").check().run()) is None


def test_a_settings_file_restores_every_setting(open_app, turn_to, words, table):
    spec = Spec.build(
        treatment="arm",
        outcome="state",
        event_value="dead",
        better="lower",
        covariates=["age", "region"],
        reference="drug",
        propensity={"drug": "chance", "placebo": 0.5},
        rule_covariates=["age"],
        id="patient_id",
        cluster="site",
        weight="weight",
        group="region",
        subgroups=["age"],
        where=[
            {"column": "age", "test": "<", "value": 75, "or_blank": True},
            {"column": "region", "test": "not in", "value": 4},
        ],
        kinds={"region": "category"},
        recode={"age": {"20": None}},
        costs={"drug": 0.01},
        capacity={"drug": 0.29},
        forbid=[{"arm": "drug", "when": [{"column": "region", "test": "in", "value": ["1"]}]}],
        min_benefit=0.02,
        method="aipw_tree",
        options={"depth": 2, "min_leaf": 20},
        compare=["q"],
        folds=3,
        seed=7,
    )
    app = open_app("variables", table=table)
    app.file_uploader[0].upload("settings.json", spec.to_json()).run()
    assert "settings are restored" in words(app)
    for page in ("fit", "data", "variables"):
        assert spec_of(turn_to(app, page)) == spec


def test_settings_for_another_table_are_refused_and_change_nothing(open_app, words, table):
    app = answer(open_app("variables", table=table)).radio[0].set_value("higher").run()
    before = spec_of(app)
    app.file_uploader[0].upload("other.json", before.changed(covariates=["bmi"]).to_json()).run()
    assert "not restored" in words(app) and "bmi" in words(app)
    assert spec_of(app) == before


def test_corrections_to_a_column_reach_the_settings(open_app, table):
    app = answer(open_app("variables", table=table)).radio[0].set_value("higher").run()
    app.button("categories region").click().run()
    labelled(app.selectbox, "Correct a column").set_value("age").run()
    labelled(app.multiselect, "Replace these").set_value(["20", "21"]).run()
    spec = spec_of(labelled(app.text_input, "21 becomes").set_value("22").run())
    assert spec.kinds == {"region": "category"}
    assert spec.recode == {"age": {"20": None, "21": "22"}}


def test_a_row_filter_lists_the_rows_that_it_leaves_out(open_app, table):
    app = answer(open_app("variables", table=table)).radio[0].set_value("higher").run()
    labelled(app.button, "Add a condition").click().run()
    labelled(app.selectbox, "Column").set_value("age").run()
    assert spec_of(app) is None  # half a filter is not passed over
    labelled(app.number_input, "Value").set_value(50).run()
    assert len(app.dataframe[-1].value) == (table.age >= 50).sum()


def test_another_sheet_can_be_chosen(open_app, table):
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        table.head(30).to_excel(writer, sheet_name="Autumn", index=False)
        table.head(50).to_excel(writer, sheet_name="Spring", index=False)
    app = open_app().file_uploader[0].upload("terms.xlsx", workbook.getvalue()).run()
    assert len(app.session_state["visit"].table) == 30
    labelled(app.selectbox, "Sheet").set_value("Spring").run()
    assert len(app.session_state["visit"].table) == 50


def test_an_unreadable_file_leaves_the_table_in_place(open_app, words, table):
    app = open_app(table=table).file_uploader[0].upload("empty.csv", b"").run()
    assert "empty" in words(app)
    assert app.session_state["visit"].table is table


def test_suggestions_go_by_names_and_shun_what_may_come_later(table):
    later = table.assign(
        age_at_death=table.age + 1, baselineScore=table.weight, attended=table.site
    )
    suggested = suggest_roles(describe_columns(later))
    assert suggested.treatment == ["arm"]
    assert suggested.outcome[:2] == ["score", "dropout"]
    assert suggested.covariates == ["age", "baselineScore"]


def test_a_question_is_answered_with_a_button(open_app, words):
    table = otr_core.read_table(Path(__file__).parents[1] / "cases" / "flag_or_blank.csv")
    settings = {
        "treatment": "COACHFL",
        "outcome": "score",
        "better": "higher",
        "covariates": ["age"],
    }
    app = open_app("variables", table=table, settings=settings)
    assert "What does a blank mean?" in words(app) and "`" not in words(app)
    next(button for button in app.button if button.label == "They got none").click().run()
    assert f"All {len(table)} rows will be used" in words(app)
    assert app.session_state["visit"].spec.recode == {"COACHFL": {"": "No"}}
