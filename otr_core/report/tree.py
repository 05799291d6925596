"""A rule that is one short tree, as sentences and as a table of its nodes."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.rules.conditions import branch, conditions_to, in_words
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF


class Node(NamedTuple):
    index: int  # in the tree's arrays
    parent: int | None
    depth: int
    step: str  # the last condition on the way here
    who: str  # all of them
    is_leaf: bool
    people: int
    arm: str  # the best after costs, among those that someone here got


def nodes(rule: StageRule) -> list[Node]:
    """In reading order: each node, then its left side, then its right. Empty unless a tree."""
    if (tree := rule.model.tree) is None:
        return []
    net = np.where(tree.counts > 0, tree.values - rule.prices, -np.inf)
    arms = np.where(net[:, rule.reference] >= net.max(1), rule.reference, net.argmax(1))
    return [
        Node(
            index=node,
            parent=path[-1][0] if path else None,
            depth=len(path),
            step=in_words([branch(tree, rule.encoder, *step) for step in path[-1:]], rule.encoder),
            who=in_words(conditions_to(tree, rule.encoder, node), rule.encoder),
            is_leaf=bool(tree.feature[node] == LEAF),
            people=int(tree.counts[node].sum()),
            arm=rule.arms[arms[node]],
        )
        for node, path in tree.paths().items()
    ]


def tree_sentences(rule: StageRule) -> list[str]:
    """A sentence per leaf, then one for each arm that is closed to some people."""
    leaves = [node for node in nodes(rule) if node.is_leaf]
    sentences = [
        f"If {leaf.who}, choose “{leaf.arm}”." if leaf.depth else f"Choose “{leaf.arm}” for all."
        for leaf in leaves
    ]
    exceptions = (
        f"“{rule.arms[bar.arm]}” gives way to the next best arm for some: {bar.reason}."
        for bar in rule.bars
    )
    return [*sentences, *exceptions] if leaves else []


def hides_counts(rule: StageRule, least_count: int) -> bool:
    """One small leaf hides every size, as the others and the total would give it away."""
    return any(node.people < least_count for node in nodes(rule))


def node_table(rule: StageRule, scale: Scale, least_count: int = 0) -> pd.DataFrame:
    """A row per node. Purity is the mean outcome there once its split, if any, is followed."""
    tree, listed = rule.model.tree, nodes(rule)
    assert tree is not None
    numbers = {node.index: number for number, node in enumerate(listed, 1)}
    rows = [
        {
            "node": numbers[node.index],
            "parent": numbers.get(-1 if node.parent is None else node.parent),
            "who": node.who,
            "split": "" if node.is_leaf else following.step,
            "people": node.people,
            "purity": float(scale.outcomes(tree.purity[node.index])),
            "arm": node.arm if node.is_leaf else "",
        }
        for node, following in zip(listed, [*listed[1:], listed[-1]], strict=True)
    ]
    table = pd.DataFrame(rows).astype({"parent": "Int64"})
    return table.drop(columns=["people", "purity"]) if hides_counts(rule, least_count) else table
