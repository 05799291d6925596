"""The Groups and Experiments pages."""

import msgspec

from benchmarks.checks import CASES, fit_case
from otr_core.analysis.fitting import run
from otr_core.experiments.known_effects import SIMULATIONS
from otr_core.tables.simulated import Rng

MINORITY = SIMULATIONS["minority"]


def labelled(widgets, label):
    return next(widget for widget in widgets if label in widget.label)


def test_the_groups_page_names_a_harmed_group_and_audits_any_column(open_app, words):
    table = MINORITY.draw(Rng(0), 2000).assign(code=[f"c{row % 70}" for row in range(2000)])
    app = open_app("groups", result=run(table, MINORITY.spec.changed(method="q")))
    assert "“smaller” would do worse under the rule than now" in words(app)
    assert len(app.get("plotly_chart")) == 3
    assert "outcome" not in app.selectbox[0].options
    assert words(app.selectbox[0].select("age").run()).count("above") >= 3
    assert app.session_state["visit"].audited == "age"
    assert "code" not in app.selectbox[0].options  # it would make 70 groups


def test_the_checks_page_adds_an_unused_confounder_and_tries_a_negative_control(open_app, words):
    app = open_app("checks", result=fit_case(CASES["strong-unused-column"], 1))
    app = labelled(app.selectbox, "hidden bias").select("severity").run()
    assert "The arms seem to change “severity”" in words(app)
    app.multiselect[0].select("severity").run()
    labelled(app.button, "Add them").click().run()
    assert app.session_state["visit"].spec.covariates == ("x", "severity")


def test_an_experiment_on_ones_own_table(open_app, words):
    table = MINORITY.draw(Rng(0), 400)
    app = open_app("experiments", table=table, settings=msgspec.to_builtins(MINORITY.spec))
    app.radio[0].set_value(app.radio[0].options[-1]).run()
    for arm in ("treated", "untreated"):
        labelled(app.selectbox, f"“{arm}”").select(f"mean_{arm}")
    labelled(app.multiselect, "Methods").set_value(["q"])
    labelled(app.number_input, "Data sets").set_value(2).run()
    labelled(app.button, "Run 4 fits").click().run()
    for job in list(app.session_state["visit"].jobs.values()):
        assert job.ended.wait(60)
    assert "Is the difference real?" in words(app.run())
    assert list(app.dataframe[0].value.Group) == ["larger", "smaller", "Gap (worst ÷ best group)"]
    assert len(app.main.get("download_button")) == 2
    assert "out of date" not in words(app)
    assert "out of date" in words(labelled(app.number_input, "Data sets").set_value(3).run())
