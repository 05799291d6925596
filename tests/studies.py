"""Small simulated tables that many tests share."""

import numpy as np
import pandas as pd
import pytest

import otr_core

QUESTION = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": ["age", "score"]}


def trial(rows=300, seed=0, arms=("a", "b"), effect=3.0):
    """Randomized. The last arm helps those above 50 by `effect`, and harms the rest as much."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.uniform(20, 80, rows).round(1),
            "score": rng.normal(size=rows),
            "arm": rng.choice(list(arms), rows),
        }
    )
    benefit = np.where(table.age > 50, effect, -effect) * (table.arm == arms[-1])
    return table.assign(y=table.score + benefit + rng.normal(size=rows))


def fit(table, **settings):
    return otr_core.fit(table, **{**QUESTION, "method": "q", **settings})


def codes(result):
    return {finding.code for finding in result.findings}


def answered(table, settings, *answers):
    """The settings once each question has had the next of these answers, named by a few words."""
    for words in answers:
        with pytest.raises(otr_core.OpenQuestions) as raised:
            otr_core.review(table, **settings)
        (answer,) = (a for a in raised.value.questions[0].answers if words in a.label)
        settings = answer.merged_with(settings)
    return settings
