"""A stored fit gives the same figures again, whatever the kind of study."""

import msgspec
import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import otr_core
from otr_core.analysis import stored
from otr_core.analysis.restoring import restore
from otr_core.result import Result
from tests.evidence.test_programs import over_terms
from tests.policy.test_programs import BOTH
from tests.studies import codes, fit, trial


def partly_comparable():
    table = trial(900)
    table = table.assign(arm=table.arm.mask(table.age > 62, "b"), weight=1 + table.index % 3)
    return table, {"population": "comparable", "weight": "weight", "compare": ["aipw_tree"]}


def censored_with_a_harm():
    table = trial(400).assign(harm=lambda t: 1 * (t.score > 0), died=lambda t: t.index % 4 > 0)
    also = [{"outcome": "harm", "better": "lower"}]
    return table.assign(y=np.exp(table.y / 4)), {"event": "died", "horizon": 2, "also": also}


def two_decisions():
    table = trial(400).assign(then=lambda t: np.where(t.index % 2, "c", "d"))
    stages = [
        {"treatment": "arm", "covariates": ["age"]},
        {"treatment": "then", "covariates": ["score"]},
    ]
    return table, {"treatment": None, "covariates": [], "stages": stages}


def changing_programs():
    return over_terms(ends=2), {"treatment": BOTH, "period": "term", "evaluate": False}


def restored(result, table=None, change=lambda kept: kept):
    study, kept = result.study, change(stored.decode(stored.encode(result)))
    table = study.table if table is None else table
    return restore(table, study.spec, otr_core.load_rule(result.rule.to_bytes()), kept)


def cells(value):
    if isinstance(value, dict):
        return cells(list(value.items()))
    is_list = isinstance(value, list | tuple)
    return [cell for part in value for cell in cells(part)] if is_list else [value]


@pytest.mark.parametrize(
    ("study", "finding"),
    [
        (partly_comparable, {"comparable_only"}),
        (censored_with_a_harm, set()),
        (two_decisions, set()),
        (changing_programs, {"effect_changed"}),
    ],
)
def test_the_figures_and_the_people_are_the_same(study, finding):
    table, settings = study()
    result = fit(table, folds=2, **settings)
    again = Result.of(restored(result))
    assert finding <= codes(again)
    assert cells(again.summary()) == pytest.approx(cells(result.summary()))
    assert again.study.left_out == result.study.left_out
    pd.testing.assert_frame_equal(again.study.excluded, result.study.excluded, check_dtype=False)


def test_results_that_do_not_suit_the_table_are_not_used():
    result = fit(table := trial(), folds=2)
    assert restored(result, table.assign(age=table.age + 1)) is None
    assert restored(result, table.head(200)) is None

    def with_a_third_arm(kept):
        kept.evaluation.held.stages[0].chosen[0] = 2
        return kept

    assert restored(result, change=with_a_third_arm) is None
    assert restored(result, change=lambda kept: replace(kept, prices=())) is None


def test_findings_are_read_as_they_were_first_stored():
    at = {"treatment": ["arm"], "stage": None}
    change = {"column": "term", "program": "b", "term": "2024", "fell": True, "stopped": False}
    released = {
        "no_overlap": at,
        "weak_overlap": at | {"arms": [["b", 40, 12.5, None]]},
        "weights_capped": at | {"count": 30},
        "outcome_unseen": {"treatment": ["arm"], "arm": "b", "reason": "none was followed"},
        "only_comparable": {"treatment": ["arm"], "description": "age is 62 or less", "count": 600},
        "not_comparable": {"count": 300},
        "effect_changed": change | {"followed_from": None},
        "before_change": {"count": 300, "term": "2024"},
    }
    found = [msgspec.convert(fields, stored.FINDINGS[kind]) for kind, fields in released.items()]
    assert len({finding.message for finding in found}) == len(released)
