"""The provably best shallow tree for a matrix of rewards. It knows nothing of causality."""

from collections.abc import Iterable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from otr_core.basics.errors import InputError
from otr_core.basics.run import Progress, Run
from otr_core.engines.exact import inputs
from otr_core.engines.exact.solver import OptimalTree, find_tree
from otr_core.engines.tree_limits import DEEPEST, Limits

__all__ = ["OptimalTree", "find_tree", "optimal_tree", "warm_up"]


def optimal_tree(
    x: ArrayLike,
    rewards: ArrayLike,
    depth: int = 2,
    min_leaf: int = 1,
    *,
    weights: ArrayLike | None = None,
    categories: Iterable[int] = (),
    leaf_penalty: float = 0.0,
    grid: int | None = None,
    time_budget: float | None = None,
    progress: Progress | None = None,
) -> OptimalTree:
    """The tree of at most `depth` splits in a row that earns the largest total reward.

    `x` is (rows, columns), with NaN for a blank, and `rewards` is (rows, arms). Every leaf holds
    at least `min_leaf` rows and earns their rewards under one arm, times their `weights`.
    `categories` lists the columns that hold level codes 0, 1, …; they are split into sets.
    Each leaf costs `leaf_penalty`, in the units of that total; the result's `reward` is before it.

    A search estimated at over 30 seconds, or a third of `time_budget`, is coarsened, and the
    result's `status` says so. `grid` asks for at most that many quantile bins per column anyway.
    `progress(share, message)` may raise to cancel.
    """
    limits = Limits(
        inputs.whole_number("depth", depth, 1, DEEPEST),
        inputs.whole_number("min_leaf", min_leaf, 1),
        None if grid is None else inputs.whole_number("grid", grid, 2),
        leaf_penalty=leaf_penalty,
    )
    if not (isinstance(leaf_penalty, Real) and leaf_penalty >= 0):
        raise InputError(f"leaf_penalty must be a number of 0 or more, not {leaf_penalty!r}.")
    if time_budget is not None and not (isinstance(time_budget, Real) and time_budget > 0):
        raise InputError(f"time_budget must be a positive number of seconds, not {time_budget!r}.")
    features, gains, weight = inputs.training_data(x, rewards, weights, categories)
    if limits.min_leaf > len(gains):
        raise InputError(f"min_leaf is {min_leaf:,}, but there are only {len(gains):,} rows.")
    run = Run(progress=progress, message="Searching for the best tree")
    return find_tree(features, gains, weight, limits.within(time_budget), run)


def warm_up() -> None:
    """Compile every kernel, or load it from the cache. One compilation serves all inputs."""
    rng = np.random.default_rng(0)
    for depth, columns, levels in [(2, 2, 1000), (3, 4, 12), (3, 8, 2)]:
        optimal_tree(rng.integers(levels, size=(1000, columns)), rng.normal(size=(1000, 2)), depth)
