"""The size of the benefit, competing events and further outcomes, in the app."""

import pandas as pd

import otr_core
from tests.evidence.test_competing import CASE, RELAPSE


def test_a_competing_event_and_a_further_outcome_survive_the_form(open_app, turn_to, words):
    table = pd.read_csv(CASE).assign(rash=lambda t: (t.index % 5 == 0).astype(int))
    also = [{"outcome": "rash", "better": "lower"}]
    result = otr_core.fit(table, **RELAPSE, competing_value=["died"], also=also, folds=2)
    app = open_app("variables", result=result)
    assert otr_core.Spec.build(**app.session_state["visit"].settings) == result.study.spec
    app.session_state["view"] = "How large?"
    shown = words(turn_to(app, "results"))
    for part in (
        "worse for “status is died within 18 months”",
        "Risk ratio",
        "“rash”",
        "c-statistic",
    ):
        assert part in shown
