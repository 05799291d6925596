"""From covariates and rewards to the best tree, and a statement of how sure that is."""

import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import structs
from numpy.typing import ArrayLike

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.assembly import assemble
from otr_core.engines.exact import inputs
from otr_core.engines.exact.pace import OutOfTime, Pace, TooMuchWork
from otr_core.engines.exact.plan import Plan, choose
from otr_core.engines.exact.problem import Split, whole_losses
from otr_core.engines.exact.search import best_split
from otr_core.engines.exact.views import Column, as_problem, ranked
from otr_core.engines.tree_limits import Limits
from otr_core.rules.trees import Trees

Status = Literal["exact", "exact on a grid", "stopped early"]


@dataclass(frozen=True, eq=False)
class OptimalTree:
    trees: Trees  # one tree; its values are each node's weighted mean rewards
    reward: float  # the weighted total over the training rows
    status: Status
    grid: int | None  # the most bins per column, where that left any split out
    lookahead: int  # below the depth asked for, each split looked only this far ahead
    levels: Ints  # (columns,) as in `Features`

    def predict(self, x: ArrayLike) -> Ints:
        """For each row of `x`, the column of the rewards that the tree chooses."""
        values = inputs.covariates(x, len(self.levels))
        inputs.check_codes(values[:, self.levels > 0])
        return self.trees.values.argmax(1)[self.trees.leaves(values)[0]]


def find_tree(
    features: Features, rewards: Floats, weights: Floats, limits: Limits, run: Run
) -> OptimalTree:
    """`optimal_tree` on inputs known to be sound, with positive weights."""
    began, weighted = time.monotonic(), rewards * weights[:, None]
    columns, (losses, penalty) = ranked(features, run), whole_losses(weighted, limits.leaf_penalty)
    question = columns, rewards.shape[1], limits.depth, limits.min_leaf, limits.grid
    allowance, deadline, in_time = limits.work, began + 0.9 * limits.seconds, True
    while True:
        plan = choose(*question, allowance)
        pace = Pace(run, plan.work, 2 * limits.work, deadline)
        try:
            shape, members = _grow(features, columns, losses, penalty, limits, plan, pace)
            break
        except TooMuchWork:
            allowance = plan.work / 8
        except OutOfTime:  # the last tenth of the time is kept for a quick tree
            allowance, deadline, in_time = min(plan.work, limits.seconds) / 20, np.inf, False
        run = run.part(1, 1)  # the bar must not go back

    run.report(1)
    totals = np.array([np.einsum("ra->a", weighted.take(rows, 0)) for rows in members])
    means = totals / np.array([[weights.take(rows).sum()] for rows in members])
    whole = all(column.is_whole(plan.grid) for column in columns)
    status: Status = "exact" if whole else "exact on a grid"
    return OptimalTree(
        trees=structs.replace(shape, values=means),
        reward=float(totals[shape.feature < 0].max(1).sum()),
        status=status if in_time and plan.lookahead == limits.depth else "stopped early",
        grid=None if whole else plan.grid,
        lookahead=plan.lookahead,
        levels=features.levels,
    )


def _grow(
    features: Features,
    columns: list[Column],
    losses: Floats,
    penalty: float,
    limits: Limits,
    plan: Plan,
    pace: Pace,
) -> tuple[Trees, list[Ints]]:
    """Searches return only a first split. Searching each side again costs little beside that."""
    whole, column_of = as_problem(columns, plan.grid, losses)
    whole = whole._replace(leaf_penalty=penalty)

    def divide(rows: Ints, level: int) -> tuple[int, Bools] | None:
        if level == limits.depth or not column_of:
            return None
        problem = whole.take(rows) if level else whole
        best = Split(problem.leaf_loss())
        # Shallower trees come first: they win ties, and give the deeper search a loss to beat.
        for depth in range(1, min(plan.lookahead, limits.depth - level) + 1):
            if (found := best_split(problem, depth, limits.min_leaf, best.loss, pace)).view >= 0:
                best = found
        if best.view < 0:
            return None
        return column_of[best.view], problem.bins[:, best.view] <= best.bin

    return assemble(features, divide)
