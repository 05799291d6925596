"""scikit-learn's trees, forests and boosted regressors as `Trees`, split for split."""

from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, preprocessing
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.tree import BaseDecisionTree

from otr_core.basics.arrays import Floats, Ints
from otr_core.engines.scikit.fitted import Fitted
from otr_core.rules.basis import Basis, Term
from otr_core.rules.trees import DEEPEST, LEAF, Trees

FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
ANY_NUMBER = np.finfo(np.float64).max
TREES_PER_BATCH = 20  # a batch's nodes stay in the processor's cache while it predicts


class Nodes(NamedTuple):
    """One tree on the estimator's own columns. A leaf has no children and no `column`."""

    column: Ints
    threshold: Floats  # at most this goes left
    children: Ints  # (nodes, 2), or −1
    value: Floats
    depth: int


def as_trees(fitted: Fitted, levels: Ints) -> list[Trees] | None:
    """Trees whose sum is the prediction up to a constant, if the estimator is made of such."""
    model, basis = (
        getattr(fitted.estimator, "best_estimator_", fitted.estimator),
        fitted.columns.basis,
    )
    if basis is None:
        return None
    ends = np.repeat([[0.0], [1.0]], basis.width, axis=1)  # where the scalers send 0 and 1
    if isinstance(model, Pipeline):
        if not all(isinstance(step, SCALERS) for _, step in model.steps[:-1]):
            return None
        if len(model) > 1:
            columns = fitted.columns.frame(np.empty((0, len(levels)))).reindex([0, 1])
            ends = np.asarray(model[:-1].transform(columns.fillna(0.0) + ends))
        model = model[-1]
    grown = _nodes(getattr(model, "best_estimator_", model))
    if not grown or max(tree.depth for tree in grown) >= DEEPEST:
        return None
    starts = range(0, len(grown), TREES_PER_BATCH)
    return [_joined(grown[at : at + TREES_PER_BATCH], basis, ends, levels) for at in starts]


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
    below = tree.threshold.astype(np.float32)
    below = np.where(below > tree.threshold, np.nextafter(below, -np.inf), below)
    last = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
    last = np.where(last.astype(np.float32) > below, np.nextafter(last, -np.inf), last)
    value = tree.value[:, 0, int(is_classifier(model))]
    children = np.c_[tree.children_left, tree.children_right]
    return Nodes(tree.feature, last, children, share * value, tree.max_depth)


def _histogram_tree(nodes: np.ndarray) -> Nodes:
    children = np.c_[nodes["left"], nodes["right"]].astype(np.int64)
    children[nodes["is_leaf"] == 1] = -1
    depth = int(nodes["depth"].max())
    return Nodes(nodes["feature_idx"], nodes["num_threshold"], children, nodes["value"], depth)


def _joined(grown: list[Nodes], basis: Basis, ends: Floats, levels: Ints) -> Trees:
    """On the coded covariates, with each right child next to its left one."""
    roots = np.cumsum([0, *(len(tree.value) for tree in grown[:-1])])
    column, threshold, children, value = map(np.concatenate, list(zip(*grown, strict=True))[:4])
    splits = children[:, 0] >= 0
    children = children + np.repeat(roots, [len(tree.value) for tree in grown])[:, None]
    order = np.r_[roots, children[splits].ravel()]
    left = np.where(splits, len(roots) + 2 * (np.cumsum(splits) - 1), 0)

    column = np.where(splits, column, 0)
    threshold = (threshold - ends[0, column]) / (ends[1] - ends[0])[column]
    term = basis.term[column]
    by_number, by_level = splits & (term == Term.VALUE), splits & (term == Term.LEVEL)
    # A split on an indicator sends all other levels left, or all that is not blank.
    indicators = np.flatnonzero(basis.term == Term.LEVEL)
    others = basis.point[indicators, None] != np.arange(levels.max(initial=0))
    return Trees(
        roots=np.arange(len(roots)),
        feature=np.where(splits, basis.source[column], LEAF)[order],
        threshold=np.select([by_number, splits & ~by_level], [threshold, ANY_NUMBER])[order],
        left=left[order],
        blank_left=((term != Term.BLANK) & (basis.centre[column] <= threshold))[order],
        level_set=np.where(by_level, np.searchsorted(indicators, column), -1)[order],
        level_sets=others,
        values=np.where(splits, 0, value)[order, None],
    )
