import numpy as np
import pytest

from tests.cases.awkward_studies import no_outcome_for_the_frail
from tests.studies import codes, fit

TABLE, SETTINGS = no_outcome_for_the_frail()
UNSEEN = TABLE.y.isna()


def followed(lost):
    """The drug lengthens life, and those `lost` are followed for a moment only."""
    time = np.random.default_rng(0).exponential(np.where(TABLE.arm == "drug", 8, 4))
    end = np.where(lost, 0.5, 5)
    return TABLE.assign(y=np.minimum(time, end), died=time < end), {"event": "died", "horizon": 3}


@pytest.mark.parametrize(("table", "timed"), [(TABLE, {}), followed(UNSEEN)])
def test_an_arm_is_closed_to_those_with_no_outcome_on_it(table, timed):
    result = fit(table, **SETTINGS, **timed, evaluate=False)
    advice = result.rule.recommend(table)
    assert set(advice.recommended[table.frail == "yes"]) == {"control"}
    assert (advice.recommended[table.frail == "no"] == "drug").mean() > 0.9
    assert "outcome_unseen" in codes(result)


def test_outcomes_lost_at_random_close_nothing():
    lost = np.random.default_rng(1).random(len(TABLE)) < np.where(TABLE.frail == "yes", 0.6, 0.2)
    table, timed = followed(lost)
    for each, more in ((table, timed), (table.assign(y=table.y.mask(lost)), {})):
        assert not fit(each, **SETTINGS, **more, evaluate=False).rule.stage().bars
