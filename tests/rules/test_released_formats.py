"""Files from every released format must open whole. Never regenerate those in formats/."""

import json
from pathlib import Path

import pandas as pd
import pytest

import otr_core

FORMATS = Path(__file__).parent / "formats"


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.otr")), ids=lambda path: path.stem)
def test_a_released_rule_gives_the_advice_that_it_gave(path):
    rule, people = otr_core.load_rule(path), otr_core.read_table(FORMATS / "people.csv")
    then = pd.read_csv(path.with_suffix(".csv"))
    now = rule.recommend(people, stage=len(rule.stages))[then.columns]
    pd.testing.assert_frame_equal(now, then, check_dtype=False)
    assert_nothing_lost(json.loads(path.read_bytes())["rule"], json.loads(rule.to_bytes())["rule"])


@pytest.mark.parametrize("path", sorted(FORMATS.glob("*.json")), ids=lambda path: path.stem)
def test_released_settings_open_whole(path):
    now = otr_core.Spec.from_json(path.read_bytes()).to_json()
    assert_nothing_lost(json.loads(path.read_bytes()), json.loads(now))


def assert_nothing_lost(then, now):
    if isinstance(then, dict):
        for key, value in then.items():
            assert_nothing_lost(value, now[key])
    elif isinstance(then, list):
        for old, new in zip(then, now, strict=True):
            assert_nothing_lost(old, new)
    else:
        assert now == then
