"""More simulated studies with a known best rule, in the form of `scenarios.py`.

`steps_everywhere` helped to set how long the default method searches. No constant was fitted
to the rest, which guard against changes that suit only the twelve.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

from benchmarks.scenarios import Rng, World, frame, two_arms


def correlated(rng: Rng, n: int, columns: int, correlation: float) -> np.ndarray:
    distance = np.abs(np.subtract.outer(range(columns), range(columns)))
    return rng.normal(size=(n, columns)) @ np.linalg.cholesky(correlation**distance).T


def steps_everywhere(rng: Rng, n: int) -> World:
    """Sixty mixed columns, strong confounding, and dozens of steps and interactions."""
    x = correlated(rng, n, 60, 0.4)
    x[:, 20:35], x[:, 35:45] = x[:, 20:35] > 0.4, np.exp(0.6 * x[:, 35:45]).round()
    x[:, 45:50] = np.floor(6 * ndtr(x[:, 45:50]))
    fixed = Rng(60)
    sides = []
    for column in fixed.choice(np.r_[0:10, 20:26, 35:39, 45:48], 120):
        if column >= 45:
            side = np.isin(x[:, column], fixed.choice(6, 3, replace=False))
        else:
            side = x[:, column] > (fixed.normal(0, 0.5) if column < 20 else 0.5 + (column >= 35))
        sides.append(side ^ (fixed.uniform() < 0.5))
    boxes = np.array([np.all(sides[3 * k : 3 * k + 1 + k % 3], axis=0) for k in range(40)]).T
    boxes = (boxes - 0.5 ** (1 + np.arange(40) % 3)) * fixed.choice([-1, 1], 40)
    base = boxes[:, :30] @ np.linspace(2, 0.5, 30) + 0.5 * x[:, 0] * x[:, 21]
    effect = boxes[:, 30:] @ np.linspace(1.2, 0.6, 10)
    treated = 0.03 + 0.94 * expit(0.5 * base + 1.5 * boxes[:, 30])
    world = two_arms(x, base, effect, treated)
    for column in world.people.columns[45:50]:
        world.people[column] = np.array(list("abcdef"))[world.people[column].astype(int)]
    return world


def two_sigmoids(rng: Rng, n: int) -> World:
    """The effect is a product of two steep S-curves, among twenty columns."""
    x = rng.uniform(size=(n, 20))
    effect = (1 + expit(20 * (x[:, :2] - 1 / 3))).prod(1) - 2.7
    return two_arms(x, 2 * x[:, 2] - 1, 0.6 * effect, 0.25 + 3 * x[:, 2] * (1 - x[:, 2]) ** 3)


def targeted_selection(rng: Rng, n: int) -> World:
    """Those with the worst outlook are treated, and the outlook is far from linear."""
    x = np.c_[rng.normal(size=(n, 3)), rng.randint(2, size=n), rng.randint(3, size=n)]
    base = np.array([2, -1, -4])[x[:, 4].astype(int)] + 6 * np.abs(x[:, 2] - 1) - 6
    treated = 0.8 * ndtr(-0.6 * base - 0.5 * x[:, 0]) + 0.1
    return two_arms(x, base, 0.3 + 1.2 * x[:, 1] * x[:, 3] - 0.6 * x[:, 3], treated)


def few_treated(rng: Rng, n: int) -> World:
    """One in ten is treated; the outlook depends a little on every column."""
    x = correlated(rng, n, 20, 0.5)
    base = x @ np.cos(np.arange(20)) / 2 + 1.5 * (x[:, 0] > 0.5)
    return two_arms(x, base, 1.2 * (x[:, 1] > 0.1) - 0.5, 0.1)


def ring(rng: Rng, n: int) -> World:
    """Treatment helps only within a ring."""
    x = rng.uniform(-1, 1, size=(n, 10))
    radius = (x[:, :2] ** 2).sum(1)
    effect = (5 * (0.85 - radius) * (radius - 0.25)).clip(-0.8)
    return two_arms(x, 1 + 2 * x[:, 0] + x[:, 1] + 0.5 * x[:, 2], 2 * effect, 0.5)


def five_doses(rng: Rng, n: int) -> World:
    """The best of five doses rises with a score of three columns."""
    x = correlated(rng, n, 8, 0.3)
    best, dose = 2 + 0.8 * x[:, 0] - 0.6 * x[:, 3] + 0.5 * (x[:, 5] > 0), np.arange(5)
    means = (x[:, 1] + np.sin(2 * x[:, 2]))[:, None] - 0.4 * np.abs(dose - best[:, None])
    return World(frame(x), means, softmax(np.outer(0.2 * x[:, 0], dose), 1), 1.0)


def many_small_effects(rng: Rng, n: int) -> World:
    """Each of twenty-five columns changes the effect a little."""
    x = correlated(rng, n, 25, 0.3)
    slopes = Rng(25).normal(size=(2, 25))
    return two_arms(x, 0.25 * x @ slopes[0], 0.12 * x @ slopes[1], expit(0.5 * x[:, 0]))


def rare_event(rng: Rng, n: int) -> World:
    """Three arms and an event that one in eight has; each drug suits one group."""
    x = np.c_[correlated(rng, n, 8, 0.3), rng.uniform(size=(n, 6)) < 0.35]
    risk = -2.3 + 0.6 * x[:, 0] + 0.3 * x[:, 1] ** 2 + 0.6 * x[:, 8]
    change = np.c_[np.zeros(n), 0.3 - 1.1 * x[:, 9], -0.1 + 0.5 * x[:, 2]]
    logits = np.c_[np.zeros(n), 0.4 * x[:, 0], 0.5 * x[:, 8]]
    return World(frame(x), 1 - expit(risk[:, None] + change), softmax(logits, 1), None)


def regions_and_blanks(rng: Rng, n: int) -> World:
    """Twelve regions, a skewed income, and a test whose absence is itself a sign."""
    region, income = rng.randint(12, size=n), rng.lognormal(10, 0.8, n).round(-2)
    x = rng.normal(size=(n, 5))
    untested = rng.uniform(size=n) < expit(x[:, 1] - 1.5)
    wealth = (np.log(income) - 10) / 0.8
    effect = 0.6 * (region % 3 == 0) - 0.35 * wealth + 0.5 * untested - 0.3
    world = two_arms(x, wealth + x[:, 0] + 0.3 * np.cos(region), effect, expit(0.5 * wealth))
    named = pd.Series(region).map("region {}".format)
    return world._replace(
        people=world.people.assign(
            x1=np.where(untested, np.nan, x[:, 0]), region=named, income=income
        )
    )


def rolling_surface(rng: Rng, n: int) -> World:
    """Each arm's response is its own smooth random surface in four of ten columns."""
    x, fixed = rng.normal(size=(n, 10)), Rng(4)
    waves = np.cos(x[:, :4] @ fixed.normal(0, 0.55, (4, 50)) + fixed.uniform(0, 2 * np.pi, 50))
    base, effect = (waves @ fixed.normal(0, 0.2, (50, 2))).T
    return two_arms(x, base, effect, expit(0.8 * base))


def small_trial(rng: Rng, n: int) -> World:
    """Two hundred patients, and benefit that falls with age."""
    age, x = rng.normal(60, 11, n).round(), rng.normal(size=(n, 4))
    x = np.c_[age, x, rng.uniform(size=(n, 3)) < 0.4]
    return two_arms(x, 0.8 * x[:, 1] - 0.03 * age + 0.4 * x[:, 5], 0.2 + (60 - age) / 22, 0.5)


FURTHER: dict[str, tuple[Callable[[Rng, int], World], int]] = {
    world.__name__: (world, rows)
    for world, rows in [
        (steps_everywhere, 5000), (two_sigmoids, 1000), (targeted_selection, 500),
        (few_treated, 2000), (ring, 1000), (five_doses, 2000), (many_small_effects, 1500),
        (rare_event, 4000), (regions_and_blanks, 2000), (rolling_surface, 1500), (small_trial, 200),
    ]
}  # fmt: skip
