from itertools import product

import numpy as np
import pytest

from otr_core import InputError
from otr_core.rules import seats
from tests.studies import fit, trial


@pytest.mark.parametrize("seed", range(40))
def test_the_assignment_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(seats, "UNDECIDED_AT_FIRST", 2)  # so that the proof of optimality is used
    rng = np.random.default_rng(seed)
    net = rng.normal(size=(7, 3)).round(seed % 2 * 3)  # whole numbers tie
    net[:, 1:][rng.uniform(size=(7, 2)) < 0.15] = -np.inf
    limits = np.r_[np.inf, rng.integers(0, 3, 2)]
    options = np.array(list(product(range(3), repeat=7)))
    fits = ((options[:, :, None] == np.arange(3)).sum(1) <= limits).all(1)
    given = seats.best_assignment(net, limits)
    assert (np.bincount(given, minlength=3) <= limits).all()
    assert net[range(7), given].sum() == pytest.approx(net[range(7), options[fits]].sum(1).max())


def test_the_waiting_list_is_in_order_of_benefit():
    rule, people = fit(trial()).rule, trial(100, seed=1)
    found, benefit = rule.allocate(people, seats={"b": 10}), rule.effects(people)["b"]
    queue = benefit[benefit > 0].sort_values(ascending=False).index
    assert set(found.index[found.recommended == "b"]) == set(queue[:10])
    assert list(found.waiting_place.dropna().sort_values().index) == list(queue[10:])
    assert set(found.waiting_for[queue[10:]]) == {"b"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"a": 1, "b": 1}, "2 seats"), ({"b": 1.5}, "whole"), ({"c": 1}, "not an arm")],
)
def test_impossible_seats_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        fit(trial()).rule.allocate(trial(10), seats=given)
