"""scikit-learn's trees, forests and boosted regressors as `Trees`, split for split."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from otr_core.basics.arrays import Bools, Features, Floats, Ints
from otr_core.engines.scikit.fitted import Fitted
from otr_core.rules.trees import DEEPEST, LEAF, Trees

FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
ANY_NUMBER = np.finfo(np.float64).max
ONLY_BLANKS_BEYOND = 1e38  # stands for the infinite threshold that parts numbers from blanks
TREES_PER_BATCH = 20  # a batch's nodes stay in the processor's cache while it predicts


class Nodes(NamedTuple):
    """One tree on the estimator's own columns. A leaf has no children and no `column`."""

    column: Ints
    threshold: Floats  # at most this goes left
    children: Ints  # (nodes, 2), or −1
    value: Floats
    blank_left: Bools
    depth: int


class Coding(NamedTuple):
    """How each of the trees' own columns follows from one covariate."""

    source: Ints  # (columns,)
    offset: Floats  # of a number: column = offset + slope × covariate
    slope: Floats
    by_level: Floats  # (columns, most levels) of a category
    at_blank: Floats


def as_trees(fitted: Fitted, features: Features) -> list[Trees] | None:
    """Trees whose sum is the prediction up to a constant, if the estimator is made of such and its
    earlier steps code each covariate on its own. The caller must check that they do."""
    model, steps = fitted.estimator, []
    while isinstance(model := getattr(model, "best_estimator_", model), Pipeline):
        steps += [model[:-1]] if len(model) > 1 else []
        model = model[-1]
    grown = _nodes(model)
    if not grown or max(tree.depth for tree in grown) >= DEEPEST:
        return None

    def coded(x: Floats) -> Floats:
        table: Any = fitted.columns.frame(x)
        for step in steps:
            table = step.transform(table)
        return np.asarray(table.toarray() if issparse(table) else table, np.float64)

    # A step may refuse blanks where training had none. Those then stand at the least value.
    for blanks in (np.ones(len(features.levels), bool), np.isnan(features.values.sum(0))):
        with suppress(ValueError):
            coding, starts = _coding(coded, features, blanks), range(0, len(grown), TREES_PER_BATCH)
            batches = (grown[at : at + TREES_PER_BATCH] for at in starts)
            return [_joined(batch, coding, features.levels) for batch in batches]
    return None


def _coding(coded: Callable[[Floats], Floats], features: Features, blanks: Bools) -> Coding:
    """Change one covariate at a time, last to a blank, and see which columns follow."""
    x, levels = features
    usual = np.nan_to_num(np.fmin.reduce(x))
    most = np.fmax(np.fmax.reduce(x), usual + 1e-6)
    tried = [np.arange(n) if n else np.r_[usual[j], most[j]] for j, n in enumerate(levels)]
    last, sizes = np.where(blanks, np.nan, usual), [len(values) + 1 for values in tried]
    rows = np.tile(usual, (sum(sizes), 1))
    changed = np.arange(len(rows)), np.repeat(np.arange(len(sizes)), sizes)
    rows[changed] = np.concatenate([np.append(*each) for each in zip(tried, last, strict=True)])
    columns = coded(rows)
    width = columns.shape[1]
    found = Coding(
        np.zeros(width, np.int64),
        np.zeros(width),
        np.zeros(width),
        np.zeros((width, levels.max())),
        np.zeros(width),
    )
    for source, block in enumerate(np.split(columns, np.cumsum(sizes)[:-1])):
        own = (block != block[0]).any(0)
        found.source[own], found.at_blank[own] = source, block[-1, own]
        if levels[source]:
            found.by_level[own, : levels[source]] = block[:-1, own].T
        else:
            found.slope[own] = (block[1, own] - block[0, own]) / np.ptp(tried[source])
            found.offset[own] = block[0, own] - found.slope[own] * usual[source]
    return found


def _nodes(model: Any) -> list[Nodes]:
    if isinstance(model, BaseDecisionTree):
        return [_decision_tree(model, 1)]
    if isinstance(model, FORESTS):
        return [_decision_tree(tree, 1 / len(model)) for tree in model.estimators_]
    if isinstance(model, ensemble.GradientBoostingRegressor):
        return [_decision_tree(tree, model.learning_rate) for tree in model.estimators_[:, 0]]
    if isinstance(model, ensemble.HistGradientBoostingRegressor):
        try:
            return [_histogram_tree(each.nodes) for (each,) in model._predictors]
        except (AttributeError, ValueError):  # these trees are private, and their layout may change
            return []
    return []


def _decision_tree(model: Any, share: float) -> Nodes:
    tree = model.tree_
    # These trees round a cell to float32 first. Find the last float64 that still goes left.
    below = tree.threshold.clip(max=ONLY_BLANKS_BEYOND).astype(np.float32)
    below = np.where(below > tree.threshold, np.nextafter(below, -np.inf), below)
    last = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
    last = np.where(last.astype(np.float32) > below, np.nextafter(last, -np.inf), last)
    value = tree.value[:, 0, int(is_classifier(model))]
    children = np.c_[tree.children_left, tree.children_right]
    return Nodes(
        tree.feature, last, children, share * value, tree.missing_go_to_left > 0, tree.max_depth
    )


def _histogram_tree(nodes: np.ndarray) -> Nodes:
    children = np.c_[nodes["left"], nodes["right"]].astype(np.int64)
    children[nodes["is_leaf"] == 1] = -1
    depth = int(nodes["depth"].max())
    cuts, blank_left = (
        (nodes["feature_idx"], nodes["num_threshold"]),
        nodes["missing_go_to_left"] > 0,
    )
    return Nodes(*cuts, children, nodes["value"], blank_left, depth)


def _joined(grown: list[Nodes], coding: Coding, levels: Ints) -> Trees:
    """On the coded covariates, with each right child next to its left one."""
    roots = np.cumsum([0, *(len(tree.value) for tree in grown[:-1])])
    fields = list(zip(*grown, strict=True))[:-1]
    column, cut, children, value, blank_left = map(np.concatenate, fields)
    splits = children[:, 0] >= 0
    children = children + np.repeat(roots, [len(tree.value) for tree in grown])[:, None]
    order = np.r_[roots, children[splits].ravel()]
    left = np.where(splits, len(roots) + 2 * (np.cumsum(splits) - 1), 0)

    column = np.where(splits, column, 0)
    source, slope, at_blank = coding.source[column], coding.slope[column], coding.at_blank[column]
    by_level, level_set = splits & (levels[source] > 0), np.full(len(column), -1)
    sets = coding.by_level[column[by_level]] <= cut[by_level, None]
    sets, level_set[by_level] = np.unique(sets, axis=0, return_inverse=True)
    # A column that marks blanks has no slope, and sends every number left.
    threshold = np.full(len(cut), ANY_NUMBER)
    np.divide(
        cut - coding.offset[column],
        slope,
        out=threshold,
        where=(slope > 0) & (cut < ONLY_BLANKS_BEYOND / 2),
    )
    return Trees(
        roots=np.arange(len(roots)),
        feature=np.where(splits, source, LEAF)[order],
        threshold=np.where(splits & ~by_level, threshold, 0)[order],
        left=left[order],
        blank_left=np.where(np.isnan(at_blank), blank_left, at_blank <= cut)[order],
        level_set=level_set[order],
        level_sets=sets,
        values=np.where(splits, 0, value)[order, None],
    )
