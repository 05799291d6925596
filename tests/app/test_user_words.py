"""What the pages say and offer: the user's words, and nothing that would be refused."""

import json
import re
from functools import partial

import msgspec
import numpy as np
import pandas as pd
import pyreadstat
import pytest

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.experiments.running import Design
from otr_core.learners.registry import method_and_options
from otr_core.rules.library import add_rule
from otr_core.rules.offer import Offer
from pages.views import widgets
from pages.views.file_names import file_name
from tests.app.test_handover_pages import checked, labelled, upload
from tests.studies import QUESTION, fit, trial
from tests.tables.test_wording import NAMES, WORDS, coded

WIDGETS = ("button", "download_button", "checkbox", "toggle", "radio", "selectbox", "multiselect")
WIDGETS += ("text_input", "number_input", "expander")
CODE_NAMES = [name for name in Spec.__struct_fields__ if "_" in name]
FOR_PROGRAMMERS = re.compile("|".join([*CODE_NAMES, "`", "JSON", r"\$\.", "group_", r"\(byte "]))
TWO_STAGES = [{"treatment": "arm", "covariates": ["age"]}, {"treatment": "then", "covariates": []}]


@pytest.fixture(scope="module")
def named():
    table = coded().assign(name=[f"p{n}" for n in range(600)], site=np.tile(list("abc"), 200))
    return fit(table, covariates=["wtkg", "sx"], **WORDS)


def everything(app, words, with_plots=False):
    """The prose, and each widget's label, help and options."""
    protos = [each.proto for kind in WIDGETS for each in app.get(kind)]
    said = [getattr(proto, part, "") for proto in protos for part in ("label", "help")]
    said += [option for proto in protos for option in getattr(proto, "options", ())]
    said += [chart.proto.spec for chart in app.get("plotly_chart")] if with_plots else []
    return "\n".join([words(app), *said])


def give(app, label, data):
    data = data if isinstance(data, bytes) else json.dumps(data).encode()
    return labelled(app.file_uploader, label).set_value(("file", data, "text/plain")).run()


def give_name(app, label, name):
    """The drawer closes as the name arrives, as when the user types and then clicks on it."""
    app.session_state["naming"] = True
    labelled(app.run().text_input, label).set_value(name)
    app.session_state["naming"] = False
    return app.run()


def test_no_page_shows_a_code_name_or_a_parser_s_message(open_app, turn_to, words, named):
    app, seen = open_app(result=named), []
    for page in ("variables", "fit", "results", "checks", "groups", "download", "check_rule"):
        seen.append(everything(turn_to(app, page), words))
    asked, rule = msgspec.to_builtins(named.study.spec), named.rule.to_bytes()
    unclear = [{"step": "elapsed", "name": "wait"}]
    faults = [{"min_benefit": "high"}, {"treatmnt": 1}, {"outcome": None}, {"prepare": unclear}]
    faults += [{"options": {"group_dro": 3}}, {"rule_covariates": ["site"]}, {"event_value": "x"}]
    turn_to(app, "variables")
    for data in (b'{"outcome": ', b"[]", rule, *(asked | fault for fault in faults)):
        seen.append(words(give(app, "Settings file", data)))
        assert "The settings were not restored" in seen[-1] and "newer release" not in seen[-1]
    assert "“Smallest worthwhile benefit” holds something that it cannot take" in seen[-7]
    turn_to(app, "recommend")
    for data in (rule[:-40], rule.replace(b'"version":1', b'"version":"1"')):
        seen.append(words(give(app, "Rule file", data)))
        assert "is damaged" in seen[-1]
    project = {"format": "OTR Advisor project", "version": 1, "notice": "", "name": "p"}
    project |= {"unanswered": [], "rule": None, "files": {"t": {"name": "t", "data": "YQoxCg=="}}}
    turn_to(app, "data")
    for fitted, settings in (("{", {}), ('{"folds": []}', {}), (None, {"prepare": unclear})):
        saved = project | {"fitted": fitted, "settings": settings}
        seen.append(everything(give(app, "Project file", saved), words))
        assert 'role="alert"' in "".join(each.proto.body for each in app.get("html"))
    assert not FOR_PROGRAMMERS.findall("\n".join(seen))


def test_results_and_the_desk_use_the_user_s_words(open_app, turn_to, words, named):
    app = open_app("recommend", result=named)
    assert labelled(app.selectbox, "Sex").options == ["Female", "Male"]
    seen = [everything(labelled(app.text_input, "Weight (kg)").set_value("72,5").run(), words)]
    assert "Weight (kg):  72.5" in seen[0] and "Recommended:  " in seen[0]
    seen += [everything(turn_to(app, page), words, True) for page in ("fit", "checks", "results")]
    for view in ("Who gets what", "Where advice changes", "What it rests on"):
        app.session_state["view"] = view
        seen.append(everything(app.run(), words, True))
    seen.append(everything(turn_to(app, "groups").selectbox[0].set_value("sx").run(), words))
    assert "Who gains, by Sex" in seen[-1]
    assert not re.findall(r'wtkg|[ "“]sx[ "”]|“[012]”', "\n".join(seen))


def test_naming_an_arm_keeps_what_was_said_of_it(open_app, turn_to):
    asked = QUESTION | {"covariates": ["wtkg", "sx"], "costs": {"1": 0.5}, "reference": "2"}
    asked["forbid"] = [{"arm": "1", "when": [{"column": "sx", "test": "in", "value": [1]}]}]
    app = open_app("variables", table=coded(), settings=asked)
    for name in ("Aspirin", "Heparin"):
        give_name(app, "Name of arm “1”", name)
        give_name(app, "Name of arm “2”", f"No {name}")
        spec = turn_to(turn_to(app, "fit"), "variables").session_state["visit"].spec
        assert (spec.costs, spec.reference, spec.forbid[0].arm) == ({name: 0.5}, f"No {name}", name)
        assert labelled(app.number_input, f"Cost of {name}").value == 0.5


def test_a_warning_calls_a_column_by_its_name(open_app, turn_to, words):
    table = coded().assign(zp=1, strat=np.arange(600) % 4)
    labels = {"zp": "Prior ZDV", "strat": "Stratum"}
    asked = QUESTION | {"covariates": ["wtkg", "zp", "strat"], "labels": labels}
    app = open_app("variables", table=table, settings=asked)
    assert "“Prior ZDV” is left out" in words(app) and "“Stratum” is read as" in words(app)
    labelled(app.button, "Read “Stratum” as categories").click().run()
    assert app.session_state["visit"].spec.kinds == {"strat": "category"}
    give_name(app, "In “strat”, 3 means", "Long")
    assert app.session_state["visit"].spec.value_labels == {"strat": {"3": "Long"}}
    assert "knowing wtkg, Stratum?" in words(turn_to(app, "fit"))


def test_a_written_rule_is_put_in_the_user_s_words(open_app, words, named):
    app = open_app("check_rule", result=named)
    labelled(app.radio, "Which rule?").set_value(app.radio[0].options[1]).run()
    labelled(app.button, "Add a condition").click().run()
    assert labelled(app.selectbox, "Column").options == ["Weight (kg)", "Sex"]
    labelled(app.selectbox, "Column").set_value("sx").run()
    assert labelled(app.multiselect, "Value").options == ["Female", "Male"]
    assert "if Sex is Male" in words(labelled(app.multiselect, "Value").set_value(["1"]).run())


def test_only_rules_for_the_same_outcome_are_offered_as_the_rule_in_use(open_app, tmp_path):
    table = trial(600).assign(term=np.arange(600) % 3 + 2021, other=lambda t: t.y + t.age)
    for outcome in ("y", "other"):
        add_rule(tmp_path / "models", outcome, fit(table, outcome=outcome, evaluate=False).rule)
    (tmp_path / "models/damaged.otr").write_text("{")
    app = open_app("results", result=fit(table, period="term"))
    app.session_state["view"] = "Programs and terms"
    assert labelled(app.run().selectbox, "The rule in use").options == ["y"]


@pytest.mark.parametrize(
    "refused", [partial(method_and_options, "tree", {"depth": "x"}), partial(Design.build, seed=-1)]
)
def test_a_refused_option_keeps_the_parser_s_words_off_the_screen(refused):
    with pytest.raises(InputError, match=r"depth|seed") as raised:
        refused()
    assert not FOR_PROGRAMMERS.search(raised.value.plain)


def test_names_start_from_an_spss_file(open_app, turn_to, tmp_path):
    pyreadstat.write_sav(
        coded(),
        tmp_path / "trial.sav",
        column_labels={"wtkg": "Weight", "sx": "Sex"},
        variable_value_labels={"arm": {0: "Usual care"}},
    )
    app = give(open_app(), "Past cases", (tmp_path / "trial.sav").read_bytes())
    app.session_state["visit"].load_settings(QUESTION | {"covariates": ["wtkg", "sx"]})
    spec = turn_to(app, "variables").session_state["visit"].spec
    assert spec.labels == {"wtkg": "Weight", "sx": "Sex"}
    assert spec.value_labels == {"arm": {"0": "Usual care"}}
    assert not app.text_input  # a closed drawer's fields would only slow the page
    give_name(app, "Show “sx” as", "")
    assert turn_to(turn_to(app, "data"), "variables").session_state["visit"].spec.labels["sx"] == ""


def test_names_start_from_a_redcap_dictionary(open_app, turn_to):
    choices = " | ".join(f"{code}, {name}" for code, name in NAMES.items())
    dictionary = pd.DataFrame(
        [("arm", "radio", "Regimen", choices), ("wtkg", "text", "<b>Weight</b>&nbsp;kg:", "")],
        columns=["FIELD_NAME", "field_type", "field_label", "select_choices_or_calculations"],
    )
    app = upload(open_app(), "Past cases", coded())
    app.toggle[0].set_value(True).run()
    file = "dictionary.csv", dictionary.to_csv(index=False).encode(), "text/csv"
    labelled(app.file_uploader, "More files").set_value([file]).run()
    app.session_state["visit"].load_settings(QUESTION | {"covariates": ["wtkg"]})
    spec = turn_to(app, "variables").session_state["visit"].spec
    assert (spec.labels, spec.value_labels) == (
        {"arm": "Regimen", "wtkg": "Weight kg"},
        {"arm": NAMES},
    )


def test_several_decisions_and_what_needs_one_exclude_each_other(open_app, turn_to, words):
    table, later = trial().assign(then=np.tile(["c", "d"], 150)), "Add a later decision"
    app = open_app("variables", table=table, settings=QUESTION | {"costs": {"b": 1.0}})
    assert later not in everything(app, words)
    assert later in everything(labelled(app.number_input, "Cost of b").set_value(None).run(), words)
    assert later not in everything(labelled(app.checkbox, "The outcome is").check().run(), words)
    settings = {"outcome": "y", "better": "higher", "stages": TWO_STAGES}
    app = open_app("variables", table=table, settings=settings)
    shown = [everything(turn_to(app, p), words) for p in ("variables", "check_rule", "experiments")]
    refused = "time until an event|Costs and|Also report|Term or date|that I write|My table"
    assert not re.findall(refused, "\n".join(shown))


def test_options_and_columns_that_would_be_refused_are_not_offered(open_app, turn_to, named):
    def asked(**settings):
        app.session_state["visit"].load_spec(named.study.spec.changed(**settings))
        return {each.label for each in [*turn_to(app, "fit").selectbox, *app.checkbox]}

    app = open_app("groups", result=named)
    assert app.selectbox[0].options == ["Weight (kg)", "Sex", "site"]
    assert labelled(turn_to(app, "variables").selectbox, "Test for hidden").options == []
    assert "Form" in asked() and "Link" not in asked()
    assert "Link" in asked(outcome="sx", covariates=["wtkg"])
    assert "A head per group" not in asked(method="tarnet", group="site")
    assert "A head per group" in asked(method="tarnet", group="sx")
    folds = turn_to(app, "experiments").multiselect[0].set_value(["rnet"]).run().multiselect[1]
    assert folds.options[0] == "2"


def test_a_download_is_named_for_its_table_rule_and_seats():
    offer = Offer({"Tutoring / math": 25}, {"Tutoring / math": 2.0}, budget=40.0)
    name = file_name("advice", ".csv", "autumn.csv.gz", "St. Mary.otr (opened)", offer)
    assert name == "advice for autumn by St Mary, seats 25 Tutoring math, budget 40.csv"
    assert len(file_name("advice", ".csv", "学" * 99, "生" * 99).encode()) < 255


def test_every_download_names_what_it_was_made_for(open_app, turn_to, named, monkeypatch):
    def offered(step):
        names.clear()
        app.session_state["desk view"] = "A cohort"
        step()
        assert names
        return names

    names = []
    monkeypatch.setattr(widgets, "download", lambda _, make, name, *a, **k: names.append(name))
    app = open_app(result=named, table_name="past.csv", result_name="past.csv", rule_name="past")
    turn_to(app, "groups").selectbox[0].set_value("site").run()
    for page in ("groups", "variables", "download", "recommend"):
        assert all("past" in name for name in offered(partial(turn_to, app, page)))
    offered(lambda: upload(app, "A file with", coded(50, seed=1)))
    offered(labelled(app.number_input, "Seats in Placebo").set_value(5).run)
    assert "advice for people by past, seats 5 Placebo.xlsx" in names
    offered(labelled(app.toggle, "Show the dean").set_value(True).run)
    assert "summary for people by past, seats 5 Placebo.html" in names
    upload(turn_to(app, "check_rule"), "New cases", coded(seed=1))
    assert "check for people by past.txt" in offered(partial(checked, app))


def test_a_filter_offers_replaced_values(open_app):
    table = trial().assign(site=np.tile(["N", "S", "X"], 100))
    settings = QUESTION | {"recode": {"site": {"N": "North", "X": None}}}
    app = open_app("variables", table=table, settings=settings)
    labelled(app.button, "Add a condition").click().run()
    values = labelled(labelled(app.selectbox, "Column").select("site").run().multiselect, "Value")
    assert values.options == ["North", "S"]
    assert values.select("North").run().session_state["visit"].spec.where[0].values == ("North",)


def test_choices_on_groups_and_check_a_rule_outlast_a_refresh(open_app, turn_to, words, named):
    def refreshed(page):
        return open_app(page, **vars(app.session_state["visit"]))

    app = open_app("groups", result=named)
    app.selectbox[0].set_value("site").run()
    upload(turn_to(app, "check_rule"), "New cases", coded(seed=1)).checkbox[0].check().run()
    assert turn_to(app, "groups").selectbox[0].value == "site"
    assert turn_to(app, "check_rule").checkbox[0].value
    assert refreshed("groups").selectbox[0].value == "site"
    assert refreshed("check_rule").checkbox[0].value
    assert not upload(app, "New cases", coded(seed=2)).checkbox[0].value  # it was said of the other
    app.radio[0].set_value(app.radio[0].options[1]).run()
    labelled(app.button, "Add a condition").click().run()
    labelled(app.selectbox, "Column").select("wtkg").run()
    labelled(app.selectbox, "Give").select("Didanosine").run()
    labelled(app.number_input, "Value").set_value(50.0).run()
    assert "“Didanosine” if Weight (kg) is below 50" in words(refreshed("check_rule"))


def test_the_visit_that_counts_can_be_chosen_for_a_rule_with_steps(open_app, words):
    renaming = [{"step": "rename", "names": {"years": "age"}}]
    old, new = (
        trial(seed=seed).rename(columns={"age": "years"}).assign(id=range(300)) for seed in (0, 1)
    )
    rule = fit(old, prepare=renaming, id="id").rule
    visits = [new.assign(visit="start", y=np.nan), new.assign(visit="end", arm=None, score=0.0)]
    app = upload(open_app("check_rule", rule=rule), "New cases", pd.concat(visits))
    shown = words(checked(labelled(app.button, "Take").click().run()))
    assert "On 300 people" in shown and "beats every single choice" in shown


def test_a_result_is_not_green_while_a_check_is_in_doubt(open_app, words):
    def colours(result):
        boxes = "".join(e.proto.body for e in open_app("results", result=result).get("html"))
        return re.findall(r'class="otr-(?:notice|answer) (\w+)', boxes)[:4]

    table = trial(600)
    table["y"] += 2 * (table.arm == "b")
    assert colours(fit(table, propensity="randomized")) == ["good"] * 4
    assert colours(fit(table)) == ["good"] * 4
    table["motivation"] = (table.arm == "b") + np.random.default_rng(1).normal(size=600)
    doubted = fit(table.eval("y = y + motivation"))
    assert colours(doubted)[:2] == ["warning"] * 2 and "good" not in colours(doubted)
    shown = words(open_app("results", result=doubted))
    assert "in doubt: Could something unmeasured explain it?" in shown
