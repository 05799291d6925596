"""A rule that is one short tree, as sentences and as a table of its nodes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from otr_core.report.sentences import amount
from otr_core.rules.conditions import branch, conditions_to, in_words
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF

if TYPE_CHECKING:  # a saved tree is put into words without the fitting libraries
    from otr_core.analysis.fit import Fit
    from otr_core.evidence.leaves import Stability, TreeEvidence


class Node(NamedTuple):
    id: int  # in the tree's arrays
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
            id=node,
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
        for bar in Programs.of(rule.treatment, rule.arms).briefly(rule.bars)
    )
    return [*sentences, *_outbid(rule, leaves), *dict.fromkeys(exceptions)] if leaves else []


def _outbid(rule: StageRule, leaves: list[Node]) -> Iterator[str]:
    """Why a branch does not get the arm that would suit it best."""
    if (tree := rule.model.tree) is None or not rule.seat_prices.any():
        return
    unlimited = np.where(tree.counts > 0, tree.values - rule.prices + rule.seat_prices, -np.inf)
    for leaf in leaves:
        values = unlimited[leaf.id]
        if values.max() > values[rule.arms.index(leaf.arm)]:
            where = f"Where {leaf.who}" if leaf.depth else "For all"
            yield (
                f"{where}, “{rule.arms[values.argmax()]}” would do better than “{leaf.arm}”, but "
                "its seats are too few."
            )


def hides_counts(rule: StageRule, least_count: int) -> bool:
    """One small leaf hides every size, as the others and the total would give it away."""
    return any(node.people < least_count for node in nodes(rule))


def node_table(rule: StageRule, scale: Scale, least_count: int = 0) -> pd.DataFrame:
    """A row per node. Purity is the mean outcome there once its split, if any, is followed."""
    tree, listed = rule.model.tree, nodes(rule)
    assert tree is not None
    numbers = {node.id: number for number, node in enumerate(listed, 1)}
    rows = [
        {
            "node": numbers[node.id],
            "parent": numbers.get(-1 if node.parent is None else node.parent),
            "who": node.who,
            "split": "" if node.is_leaf else following.step,
            "people": node.people,
            "purity": float(scale.outcomes(tree.purity[node.id])),
            "arm": node.arm if node.is_leaf else "",
        }
        for node, following in zip(listed, [*listed[1:], listed[-1]], strict=True)
    ]
    table = pd.DataFrame(rows).astype({"parent": "Int64"})
    return table.drop(columns=["people", "purity"]) if hides_counts(rule, least_count) else table


def leaf_table(evidence: TreeEvidence) -> pd.DataFrame:
    """`evidence.leaves` in words, a row per leaf."""
    who, rows = {node.id: node.who for node in nodes(evidence.rule)}, []
    for leaf in evidence.leaves.itertuples():
        precision = None if np.isnan(leaf.low) else (leaf.high - leaf.low) / 4
        lead, low, high = (
            amount(value, evidence.scale, precision)
            for value in (leaf.advantage, leaf.low, leaf.high)
        )
        interval = "too few people" if precision is None else f"{low} to {high}"
        rows.append((who[leaf.Index], leaf.people, leaf.arm, leaf.against, lead, interval))
    return pd.DataFrame(
        rows, columns=["Who", "People", "Choose", "Next best", "Lead", "95% interval"]
    )


def stability_sentences(found: Stability) -> list[str]:
    used = ", ".join(f"“{name}” in {share:.0%}" for name, share in list(found.columns.items())[:6])
    return [
        f"Trees from {found.resamples} resamples gave the same advice as this one to "
        f"{found.agreement:.0%} of people, on average.",
        f"{found.same_columns:.0%} of them asked about exactly the same covariates."
        + (f" They used {used}." if used else ""),
    ]


def price_of_tree(result: Fit) -> list[str]:
    """What the best short tree loses against the ensemble, if one was compared with the other."""
    compared, scale = result.comparison().set_index("method"), result.rule.scale
    first = result.study.spec.method
    other = {"auto": "tree", "tree": "auto"}.get(first)
    if other not in compared.index:
        return []
    found = compared.loc[other, ["gain", "low", "high"]] * (1 if other == "auto" else -1)
    low, price, high = (amount(v, scale, (found.max() - found.min()) / 4) for v in sorted(found))
    reading = "so the flexible rule is clearly better"
    if found.min() <= 0:
        reading = "so the tree is clearly better" if found.max() < 0 else "so no loss is proven"
    return [f"The price of a short tree is {price} (95% interval {low} to {high}), {reading}."]
