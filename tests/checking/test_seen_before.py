from functools import cache

import numpy as np
import pandas as pd
import pytest

import otr_core
from otr_core.report.checked import check_sentences, gains_exhibit
from otr_core.rules.sketch import Sketch
from tests.studies import codes, fit, trial

TRAINING = trial(600).assign(ward=list("ABC") * 200)
STRANGERS = trial(600, seed=1).assign(ward=list("ABC") * 200)


@cache
def saved():
    result = fit(TRAINING, covariates=["age", "score", "ward"], evaluate=False)
    return otr_core.load_rule(result.rule.to_bytes())


@pytest.mark.parametrize(
    "table", [TRAINING[1:][::-1], TRAINING[:400].astype(str), pd.concat([TRAINING, STRANGERS])]
)
def test_a_rule_knows_its_own_people(table):
    check = otr_core.check_rule(saved(), table)
    assert check.headline.startswith("No verdict")
    assert not check.verdict.causal


def test_strangers_get_a_verdict_and_too_few_of_them_get_a_question():
    assert not {"training_rows", "maybe_training_rows"} & codes(
        otr_core.check_rule(saved(), STRANGERS)
    )
    assert "maybe_training_rows" in codes(otr_core.check_rule(saved(), STRANGERS[:80]))


def test_the_sketch_says_little_about_any_one_person():
    numbers = pd.DataFrame({"x": np.random.default_rng(0).normal(size=8000)})
    nothing = numbers[[]]
    sketch = Sketch.of(nothing[:4000], numbers[:4000])
    assert len(sketch.majority) == 500
    assert sketch.agreement < 0.33  # one person's vote is the majority's under two times in three
    assert sketch.share_seen(nothing, numbers) == pytest.approx(0.5, abs=0.12)
    assert sketch.share_seen(nothing[4000:], numbers[4000:]) == 0
    assert Sketch.of(nothing, numbers.round()) is None


def test_a_rule_of_one_arm_is_compared_with_the_others():
    table = trial(300, effect=0).assign(y=lambda t: t.y + (t.arm == "b"))
    settings = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": ["score"]}
    check = otr_core.check_rule({"give": [], "otherwise": "b"}, table, **settings)
    assert check.headline.startswith("“b” for everyone beats every other")
    assert "gain over “a”" in check_sentences(check)[0]
    assert len(gains_exhibit(check).figure.layout.yaxis.ticktext) == 2  # what was done, and “a”
