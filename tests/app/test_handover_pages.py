"""The Recommend, Download and Check a rule pages."""

import pytest

import otr_core
from otr_core.analysis.fitting import run
from otr_core.tables.examples import EXAMPLES
from tests.studies import fit, trial


@pytest.fixture(scope="module")
def result():
    return fit(trial(500))


@pytest.fixture
def library(tmp_path, result):
    (folder := tmp_path / "models").mkdir()
    result.rule.save(folder / "by age.otr")
    (folder / "broken.otr").write_bytes(result.rule.to_bytes()[:-40])
    return folder


def labelled(widgets, label):
    return next(widget for widget in widgets if widget.label.startswith(label))


def upload(app, label, table):
    file = "people.csv", table.to_csv(index=False).encode(), "text/csv"
    return labelled(app.file_uploader, label).set_value(file).run()


def checked(app):
    labelled(app.button, "Check the rule").click().run()
    for job in list(app.session_state["visit"].jobs.values()):
        assert job.ended.wait(60)
    return app.run()


def test_the_desk_advises_from_the_library(open_app, words, library, turn_to):
    app = open_app("recommend")
    assert app.selectbox[0].options == ["broken", "by age"]
    assert "Recommended" not in words(app.selectbox[0].select("by age").run())
    assert "If age were" in words(labelled(app.text_input, "age").set_value("70").run())
    turn_to(turn_to(app, "download"), "recommend")
    assert labelled(app.text_input, "age").value == "70" and "Left blank: score" in words(app)
    assert "Recommended" not in words(labelled(app.button, "Next person").click().run())

    labelled(app.button, "Try a typical one").click().run()
    shown = words(app.selectbox[0].select("broken").run())
    assert "“broken.otr” is damaged" in shown and "Recommended" not in shown


def test_a_decision_asks_only_for_what_is_known_by_then(open_app):
    example = EXAMPLES["two_stages"]
    rule = run(example.table().head(300), example.spec.changed(method="q", evaluate=False)).rule
    app = open_app("recommend", rule=rule, rule_name="two")
    assert [field.label for field in app.text_input] == ["X1", "X2", "X3", "X4", "X5"]
    app.text_input[0].set_value("0.5").run().radio[0].set_value(2).run()
    assert app.text_input[0].value == "0.5" and app.text_input[-1].label == "interim"
    assert labelled(app.selectbox, "first").options == list(rule.stage(1).arms)


def test_a_cohort_is_listed_and_seated(open_app, words, result):
    people, app = (
        trial(200, seed=1)[["score", "age"]].eval("score = score + 1"),
        open_app("recommend", result=result),
    )

    def on_the_tab(step):
        app.session_state["desk view"] = "A cohort"
        return step()

    on_the_tab(app.run)
    on_the_tab(lambda: upload(app, "A file with", people))
    assert "“score” averages" in words(app)
    assert list(app.dataframe[0].value.Recommended) == list(
        result.rule.recommend(people).recommended
    )
    on_the_tab(labelled(app.number_input, "Seats in b").set_value(10).run)
    assert list(app.dataframe[0].value.Recommended) == list(
        result.rule.allocate(people, {"b": 10}).recommended
    )
    assert "“b” for 10" in words(app)


def test_saving_replaces_only_when_told(open_app, words, library):
    app, before = (
        open_app("download", result=fit(trial(seed=5))),
        (library / "by age.otr").read_bytes(),
    )
    app.text_input[0].set_value("by age").run()
    assert "already exists" in words(labelled(app.button, "Save in").click().run())
    assert (library / "by age.otr").read_bytes() == before
    app.checkbox[0].check().run()
    assert "Saved as" in words(labelled(app.button, "Save in").click().run())
    assert otr_core.load_rule(library / "by age.otr").rows == 300


def test_checking_a_saved_rule_shows_nothing_stale(open_app, words, result):
    app = open_app("check_rule", rule=result.rule, rule_name="mine")
    assert "beats every single choice" in words(checked(upload(app, "New cases", trial(seed=1))))
    assert "beats" not in words(upload(app, "New cases", trial(seed=1, effect=-3)))
    assert "The rule does worse" in words(checked(app))


def test_checking_a_rule_built_in_the_form(open_app, words, result):
    app = open_app("check_rule", result=result)
    app.radio[0].set_value(app.radio[0].options[1]).run()
    labelled(app.button, "Add a condition").click().run()
    labelled(app.selectbox, "Column").select("age").run()
    labelled(app.selectbox, "Test").select(">").run()
    assert "“b” if age is above 50" in words(
        labelled(app.number_input, "Value").set_value(50.0).run()
    )
    assert "beats every single choice" in words(checked(app))
