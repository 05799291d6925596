"""A headline agrees with the figures beneath it."""

from otr_core.report.answers import answers, does_it_work
from tests.studies import fit, trial


def test_only_the_covariates_that_matter_are_said_to_drive_the_benefit():
    assert answers(fit(trial(600)))[1].headline == "Yes, depending mainly on “age”"


def test_an_unclear_headline_explains_an_interval_that_excludes_0():
    table = trial(900, arms=("a", "b", "c"), effect=0)
    asked = {"propensity": "randomized", "evaluate": False}
    first = fit(table, **asked)
    means = first.arm_means()
    for arm, errors in (("b", 2.1), ("c", 0)):
        lead = first.rule.scale.contrast(means[arm] - means["a"])
        table = table.assign(y=table.y + (table.arm == arm) * (errors * lead.se - lead.estimate))
    answer = does_it_work(fit(table, **asked))
    assert answer.headline == "No clear difference from “a”"
    assert "With 2 comparisons" in answer.sentences[2]
