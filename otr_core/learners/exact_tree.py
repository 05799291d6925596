"""The provably best shallow tree on doubly robust scores."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta, structs

from otr_core.basics.arrays import sums_by
from otr_core.basics.run import Run
from otr_core.engines.tree_limits import DEEPEST, Limits
from otr_core.findings import Note
from otr_core.findings.rule import ExactSearch, GridSearch, NoSplit, StoppedSearch
from otr_core.learners.method import Method, Options
from otr_core.learners.readable import readable_tree
from otr_core.rules.model import Model
from otr_core.scoring.scores import Scores

if TYPE_CHECKING:
    from otr_core.engines.exact import OptimalTree

WORK = 10.0  # estimated seconds for one tree; a fit learns one per fold
DEEPEST_CHOSEN = 3
FOLDS = 5
TRIAL_GRID = 32
TRIAL_ROWS = 50_000
LEAF_PENALTY = 0.35  # standard errors of the total difference between two arms


class TreeOptions(Options, frozen=True):
    depth: Annotated[
        Annotated[int, Meta(ge=1, le=DEEPEST)] | None,
        Meta(
            title="Largest depth",
            description="The most questions in a row. Left blank, it is chosen from the data.",
        ),
    ] = None
    min_leaf: Annotated[
        int, Meta(ge=1, title="Smallest group", description="The fewest people in a leaf.")
    ] = 10
    time_budget: Annotated[
        Annotated[float, Meta(gt=0)] | None,
        Meta(
            title="Seconds per tree",
            description="More time allows a finer search of a large table. A tree is learned for "
            "each fold. Left blank, a search is planned to take at most about ten seconds.",
        ),
    ] = None


def exact_tree(scores: Scores, options: TreeOptions, run: Run) -> Model:
    """Maximizes the weighted total of the doubly robust scores, less prices.

    Where the depth is chosen, so is the size: each leaf has to earn a penalty.
    """
    from otr_core.engines.exact import find_tree

    rewards = scores.doubly_robust - scores.prices
    limits = Limits(options.depth or 0, options.min_leaf, work=WORK).within(options.time_budget)
    if options.depth is None:
        depth = _chosen_depth(scores, limits.part(0.25), run.part(0, 0.5))
        limits = replace(limits.part(0.75), depth=depth, leaf_penalty=_leaf_penalty(scores))
        run = run.part(0.5, 1)
    found = find_tree(scores.features, rewards, scores.units.weight, limits, run)
    note = _note(found, limits, chosen=options.depth is None)
    return structs.replace(readable_tree(found.trees, scores), notes=(note,))


def _leaf_penalty(scores: Scores) -> float:
    """It grows with the root of the rows, as does what a split gains from noise."""
    noise = (scores.doubly_robust - scores.predictions) * scores.units.weight[:, None]
    by_cluster = sums_by(scores.units.cluster, noise, scores.units.cluster_count)
    return LEAF_PENALTY * float(np.sqrt(2 * np.median((by_cluster**2).sum(0))))


def _chosen_depth(scores: Scores, limits: Limits, run: Run) -> int:
    """The smallest depth whose cross-validated reward is within half a standard error of the best.

    Depth 0 gives everyone the same arm.
    """
    from otr_core.engines.exact import find_tree

    parts = FOLDS * -(-len(scores.units) // TRIAL_ROWS)  # those beyond FOLDS are left out
    fold = scores.units.folds(parts, run.rng("tree depth"), scores.arm)
    if not fold.any():
        return 0
    scores, fold = scores.take(np.flatnonzero(fold < FOLDS)), fold[fold < FOLDS]
    units, features, rewards = scores.units, scores.features, scores.doubly_robust - scores.prices
    min_leaf = max(limits.min_leaf * (FOLDS - 1) // FOLDS, 1)
    trial = Limits(0, min_leaf, TRIAL_GRID, limits.work / (FOLDS * DEEPEST_CHOSEN), limits.seconds)
    earned = np.empty((DEEPEST_CHOSEN + 1, len(units)))
    for number in np.unique(fold):
        held, rest = np.flatnonzero(fold == number), fold != number
        training = features.take(rest), rewards[rest], units.weight[rest]
        trial = replace(trial, leaf_penalty=_leaf_penalty(scores.take(rest)))
        quiet = run.part(number / FOLDS, number / FOLDS)
        for depth in range(DEEPEST_CHOSEN + 1):
            tree = find_tree(*training, replace(trial, depth=depth), quiet)
            earned[depth, held] = rewards[held, tree.predict(features.values[held])]
    best = earned[(earned @ units.weight).argmax()]
    shortfalls = [units.mean(best - own) for own in earned]
    return next(depth for depth, short in enumerate(shortfalls) if short.value <= short.se / 2)


def _note(found: "OptimalTree", limits: Limits, chosen: bool) -> Note:
    if not limits.depth:
        return NoSplit().note
    searched = limits.depth, limits.min_leaf, chosen
    if found.status == "exact on a grid":
        return GridSearch(*searched, found.grid).note
    return (ExactSearch if found.status == "exact" else StoppedSearch)(*searched).note


TREE = Method(
    "tree",
    "Best short tree",
    "Searches all flowcharts of a few questions for the one with the best expected outcome.",
    exact_tree,
    TreeOptions,
    narrowing="direct",
)
