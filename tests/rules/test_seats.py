from itertools import product

import numpy as np
import pandas as pd
import pytest

from otr_core import InputError
from otr_core.rules import assignment, seats
from otr_core.rules.offer import Offer
from otr_core.rules.programs import Programs
from otr_core.rules.seats import Seating
from tests.studies import fit, trial

TWO = Programs.of(["a", "b"], ["none", "a", "b", "a + b"])
THREE = Programs.of("abc", ["none", "a", "b", "c", "a + b", "a + c", "b + c", "a + b + c"])


def random_seating(seed, people, programs):
    rng = np.random.default_rng(seed)
    net = rng.normal(size=(people, len(programs.arms))).round(seed % 2 * 3)  # whole numbers tie
    net[:, 1:][rng.uniform(size=net[:, 1:].shape) < 0.15] = -np.inf
    offer = Offer(
        {name: int(rng.integers(people // 2 + 1)) for name in programs.names},
        money=dict(zip(programs.names, rng.integers(1, 9, 3).tolist(), strict=False)),
        budget=rng.choice([None, 2.5 * people]),
        most_programs=rng.choice([None, None, 1, 2]),
        group="group",
        least_share={"x": 0.4} if rng.uniform() < 0.5 else {},
        lottery=rng.choice([0, 0.5]),
        seed=seed,
    )
    groups = pd.Categorical(np.where(np.arange(people) % 3, "y", "x"))
    return Seating(programs, offer, 0, net, groups)


def keeps_to_the_offer(seating, arms):
    """`arms` is (fillings, people). Counted from the labels, apart from the solver's matrices."""
    offer, labels = seating.offer, [arm.split(" + ") for arm in seating.programs.arms]
    gets = {p: np.array([p in parts for parts in labels])[arms] for p in offer.seats}
    fine = np.isfinite(seating.values[np.arange(arms.shape[1]), arms]).all(1)
    for program, who in gets.items():
        fine &= who.sum(1) <= offer.seats[program]
        promised = offer.least_share.get("x", 0) * who.sum(1)
        fine &= who[:, seating.groups == "x"].sum(1) >= promised - 1e-9
    fine &= sum(offer.money[p] * who.sum(1) for p, who in gets.items()) <= (offer.budget or np.inf)
    return fine & (sum(gets.values()).max(1) <= (offer.most_programs or np.inf))


@pytest.mark.parametrize("seed", range(60))
def test_small_cases_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr(assignment, "MOVES_AT_FIRST", 2)  # so that the proof of optimality is used
    people, programs = (7, TWO) if seed % 3 else (5, THREE)
    seating = random_seating(seed, people, programs)
    options = np.array(list(product(range(len(programs.arms)), repeat=people)))
    totals = seating.values[range(people), options[keeps_to_the_offer(seating, options)]].sum(1)
    assert keeps_to_the_offer(seating, np.array([seating.by_merit.arm, seating.draw.arm])).all()
    assert seating.values[range(people), seating.by_merit.arm].sum() == pytest.approx(totals.max())


@pytest.mark.parametrize("seed", range(8))
def test_no_limit_is_exceeded_in_a_large_cohort(seed):
    seating = random_seating(seed, 1200, THREE)
    assert keeps_to_the_offer(seating, seating.draw.arm[None]).all()
    assert seating.draw.chances.sum(1) == pytest.approx(1)


@pytest.mark.parametrize("lottery", [0, 0.5])
def test_the_stated_chances_are_how_often_each_person_wins(lottery, monkeypatch):
    """Four people tie for the last seat in a, though they differ in what b would do."""
    benefit, other = np.array([3, 1, 1, 1, 1, 0.5]), -np.arange(1.0, 7)
    net = np.c_[0 * benefit, benefit, other, benefit + other]
    solved = assignment.best_assignment(net, Seating(TWO, Offer({"a": 2}), 0, net).limits)
    monkeypatch.setattr(seats, "best_assignment", lambda *_: solved)  # it does not read the seed
    draws = [
        Seating(TWO, Offer({"a": 2}, lottery=lottery, seed=seed), 0, net).draw
        for seed in range(400)
    ]
    won = np.mean([draw.arm == 1 for draw in draws], axis=0)
    assert won == pytest.approx(draws[0].chances[:, 1], abs=0.07)
    merit = np.array([1, 0.25, 0.25, 0.25, 0.25, 0])
    # Three of six enter, so each takes any one other's arm with a chance of 1/2 × 2/5 × 1/3.
    swapped = merit + (merit.sum() - 6 * merit) / 15
    assert draws[0].chances[:, 1] == pytest.approx(swapped if lottery else merit)


def test_a_tree_s_ties_go_by_the_recorded_seed():
    rule, people = fit(trial(), method="aipw_tree").rule, trial(200, seed=1).assign(age=70, score=0)
    first, again, other = (rule.allocate(people, {"b": 20}, seed=seed) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert (first.recommended != other.recommended).any() and set(other.lottery_seed) == {2}
    assert first.index[first.recommended == "b"].max() > 100
    assert set(first["chance: b"]) == {0.1}
    assert not first.waiting_place.dropna().is_monotonic_increasing


def test_an_empty_cohort_gets_an_empty_list():
    assert fit(trial()).rule.allocate(trial().head(0), {"b": 1}, lottery=0.5).empty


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
