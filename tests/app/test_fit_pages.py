"""The Fit, Results and Checks pages."""

import json
import threading

import msgspec
import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.analysis.fitting import run
from otr_core.basics.spec import Spec
from otr_core.cli import main
from otr_core.learners.registry import METHODS
from otr_core.report.diagnostics import diagnose
from otr_core.result import Result
from otr_core.tables.examples import EXAMPLES
from pages.session import fitting

VIEWS = [
    "Is it better?",
    "Who gets what",
    "Where advice changes",
    "What it rests on",
    "Other methods",
]


def fitted(name, **changes):
    example = EXAMPLES[name]
    return run(example.table().head(600), example.spec.changed(folds=2, **changes))


@pytest.fixture(scope="module")
def result():
    return fitted("one_confounder")


def click(app, label):
    return next(button for button in app.button if button.label.startswith(label)).click().run()


def summary_of(app):
    return Result.of(app.session_state["visit"].result).summary()


def finish(app):
    for job in list(app.session_state["visit"].jobs.values()):
        assert job.ended.wait(240)
    return app.run()


def view(app, name):
    app.session_state["view"] = name
    return app.run()


@pytest.mark.parametrize(
    ("name", "method", "expected"),
    [
        ("one_confounder", "q", ["W from 1 to", "Coefficients"]),
        ("indomethacin_trial", "q", ["in 100", "Does it work?", "One choice for everyone"]),
        ("survival_trial", "aipw_tree", ["Time without the event", "If marker is", "each branch"]),
        ("two_stages", "aipw_tree", ["Do some benefit more?", "flowchart"]),
        ("limited_seats", "auto", ["What a limited budget buys"]),
    ],
)
def test_every_view_of_every_kind_of_study(open_app, turn_to, words, name, method, expected):
    result = fitted(name, method=method)
    app = open_app("results", result=result)
    seen = "".join(words(view(app, tab)) for tab in VIEWS)
    assert [phrase for phrase in [result.rule.headline, *expected] if phrase not in seen] == []
    checks = words(turn_to(app, "checks"))
    assert all(check.sentence in checks for check in diagnose(result.diagnostics[0]))
    overlap_is_by_design = result.study.stages[0].randomized
    assert (
        len(app.get("plotly_chart")) == len(diagnose(result.diagnostics[0])) - overlap_is_by_design
    )


def test_a_rule_without_a_verdict_or_a_covariate_in_use_still_shows(open_app, turn_to, words):
    app = open_app("results", result=fitted("three_arms", evaluate=False, rule_covariates=[]))
    assert all("Not tested" in words(view(app, tab)) for tab in VIEWS)
    assert "Not tested" in words(turn_to(app, "checks"))


def test_dates_rare_levels_and_no_overlap_still_show(open_app, turn_to, words):
    rng = np.random.default_rng(0)
    gpa, days = rng.uniform(0, 4, 300), rng.integers(700, size=300)
    table = pd.DataFrame({"gpa": gpa, "arm": gpa < 2, "y": days * (gpa < 2) + rng.normal(size=300)})
    table["entered"] = (np.datetime64("2020-01-01") + days).astype(str)
    table["town"] = np.where(gpa > 3.5, None, "town " + rng.integers(40, size=300).astype(str))
    roles = {"treatment": "arm", "outcome": "y", "covariates": ["gpa", "entered", "town"]}
    result = otr_core.fit(table, **roles, better="higher", method="q", folds=2)
    app = open_app("results", result=result)
    assert all("Do not act on this rule" in words(view(app, tab)) for tab in VIEWS)
    assert "Gain over" not in words(app)
    for name in roles["covariates"]:
        view(app, "Where advice changes").selectbox[0].set_value(name)
        assert f", by {name}" in words(view(app, "Where advice changes"))
    assert "no overlap" in words(turn_to(app, "checks"))


def test_every_method_has_a_form_that_starts_at_its_defaults(open_app, result):
    for name in METHODS:
        spec = result.study.spec.changed(method=name, group="W")
        app = open_app("fit", table=result.study.table, settings=msgspec.to_builtins(spec))
        assert not app.exception
        assert app.session_state["visit"].spec == spec


def test_a_changed_setting_marks_the_results_stale_until_it_is_changed_back(
    open_app, turn_to, words, result
):
    app = open_app("fit", result=result)
    app.radio[0].set_value("tree").run()
    assert "out of date" in words(turn_to(app, "results"))
    turn_to(app, "fit").radio[0].set_value("q").run()
    assert "out of date" not in words(turn_to(app, "results"))


@pytest.mark.parametrize("ending", ["cancelled", "refused", "crashed"])
def test_a_fit_that_does_not_finish_loses_nothing(open_app, words, result, monkeypatch, ending):
    go_on = threading.Event()

    def held_up(table, spec, progress, previous):
        go_on.wait(60)
        if ending == "crashed":
            raise KeyError("a private cell")
        return run(table, spec.changed(options={"link": "logit"}), progress, previous)

    monkeypatch.setattr(fitting, "run", held_up)
    app = click(open_app("fit", result=result), "Fit the rule")
    if ending == "cancelled":
        click(app, "Cancel")
    go_on.set()
    said, visit = words(finish(app)), app.session_state["visit"]
    assert {"cancelled": "Cancelled", "refused": "logit", "crashed": "went wrong"}[ending] in said
    assert "private cell" not in said
    assert visit.result is result and visit.rule is result.rule and not visit.stale


def test_the_price_of_a_short_tree_and_its_stability(open_app, turn_to, words):
    app = view(open_app("results", result=fitted("one_confounder", method="tree")), "Who gets what")
    assert "resamples gave the same advice" in words(finish(click(app, "Test its stability")))
    finish(click(view(app, "Other methods"), "Compare with"))
    assert list(app.session_state["visit"].result.comparison().method) == ["tree", "auto"]
    assert "The price of a short tree is" in words(view(turn_to(app, "results"), "Other methods"))


def test_ten_fits_at_once_each_give_their_own_visitor_the_right_answer(open_app, monkeypatch):
    spec = Spec.build(
        treatment="arm", outcome="y", better="higher", covariates=["x"], method="q", folds=2
    )
    together, apps, tables = threading.Barrier(10), [], []

    def all_at_once(*arguments):
        together.wait(120)
        return run(*arguments)

    monkeypatch.setattr(fitting, "run", all_at_once)
    for number in range(10):
        x, arm, noise = np.random.default_rng(number).random((3, 120))
        tables.append(pd.DataFrame({"x": x, "arm": arm < 0.5, "y": number * (arm < 0.5) + noise}))
        app = open_app("fit", table=tables[-1], settings=msgspec.to_builtins(spec))
        apps.append(click(app, "Fit the rule"))
    for app, table in zip(apps, tables, strict=True):
        assert summary_of(finish(app)) == Result.of(run(table, spec)).summary()


STUDIES = {
    "actg175.csv": (
        ["arms"],
        "cd420",
        "age wtkg hemo homo drugs karnof oprior z30 preanti race gender str2 symptom cd40 cd80",
    ),
    "alo2009_college_star.csv": (
        ["ssp", "sfp", "sfsp"],
        "GPA_year1",
        "female age gpa0 hsgroup mtongue hcom work1 lastmin mom_edn dad_edn",
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_the_app_the_command_line_and_python_agree(open_app, turn_to, shared_data, capfd, name):
    path, (treatment, outcome, covariates) = shared_data / name, STUDIES[name]
    app = turn_to(open_app().file_uploader[0].upload(name, path.read_bytes()).run(), "variables")
    chosen = {"Treatment": treatment, "Outcome": outcome, "Covariates": covariates.split()}
    for widget in [*app.multiselect, *app.selectbox]:
        if widget.label in chosen:
            widget.set_value(chosen[widget.label])
    app.run().radio[0].set_value("higher").run()
    turn_to(app, "fit").radio[0].set_value("q").run().number_input[0].set_value(2).run()
    in_app = summary_of(finish(click(app, "Fit the rule")))

    flags = ["--treatment", ",".join(treatment), "--covariates", covariates.replace(" ", ",")]
    main(
        [
            "fit",
            str(path),
            *flags,
            "--outcome",
            outcome,
            "--better=higher",
            "--method=q",
            "--folds=2",
            "--json",
        ]
    )
    in_python = otr_core.fit(
        otr_core.read_table(path),
        treatment=treatment,
        outcome=outcome,
        better="higher",
        covariates=covariates.split(),
        method="q",
        folds=2,
    )
    assert in_app == json.loads(capfd.readouterr().out) == in_python.summary()
