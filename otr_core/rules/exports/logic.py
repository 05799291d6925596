"""`StageRule.decide` for a tree or a linear model, as expressions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from otr_core.basics.spec import Condition
from otr_core.rules.basis import Basis, Term
from otr_core.rules.conditions import BEYOND_ANY_NUMBER, branch
from otr_core.rules.encoder import Encoder
from otr_core.rules.exports.expression import (
    Apply,
    Best,
    Expression,
    Named,
    Test,
    Value,
    all_of,
    any_of,
    choice,
    is_blank,
    negated,
    product,
    total,
)
from otr_core.rules.linear import Linear
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF, Trees

CLOSED = -1e300  # the score of an arm that is not open: SQL has no infinity


class Logic(NamedTuple):
    arm: Expression  # its label
    responses: Expression  # one per arm
    scores: Expression  # responses less prices, or CLOSED


def logic_of(rule: StageRule) -> Logic:
    """Needs `rule.model.is_formula`."""
    by_user, by_data = (_unbarred(rule, learned) for learned in (False, True))
    allowed = _narrowed(by_user, by_data)
    # Among equals the reference comes first.
    order = sorted(range(len(rule.arms)), key=lambda arm: arm != rule.reference)
    if (tree := rule.model.tree) is not None:
        return _tree_logic(rule, tree, allowed, order)
    responses = tuple(
        Named(f"response_{arm}", _response(rule, arm)) for arm in range(len(rule.arms))
    )
    scores = tuple(
        choice([(negated(is_open), CLOSED)], total(response, -price))
        for is_open, response, price in zip(allowed, responses, rule.prices.tolist(), strict=True)
    )
    best = Best(tuple(rule.arms[arm] for arm in order), tuple(scores[arm] for arm in order))
    return Logic(best, responses, scores)


def _test(condition: Condition, encoder: Encoder) -> Test:
    column = encoder.inputs[encoder.names.index(condition.column)]
    coded = column.operands(condition).tolist()
    operands = tuple(map(column.show, coded) if column.is_category else coded)
    return Test(column.name, condition.test, operands, condition.or_blank is not False)


def _unbarred(rule: StageRule, learned: bool) -> list[Expression]:
    closed: list[list[Expression]] = [[] for _ in rule.arms]
    for bar in rule.bars:
        if bar.learned == learned:
            closed[bar.arm].append(all_of(_test(each, rule.encoder) for each in bar.when))
    return [negated(any_of(conditions)) for conditions in closed]


def _narrowed(allowed: list[Expression], further: list[Expression]) -> list[Expression]:
    pairs = list(zip(allowed, further, strict=True))
    none_left = negated(any_of(map(all_of, pairs)))
    return [all_of([first, any_of([second, none_left])]) for first, second in pairs]


def _tree_logic(rule: StageRule, tree: Trees, allowed: list[Expression], order: list[int]) -> Logic:
    net = (tree.values - rule.prices).tolist()

    def open_in(leaf: int) -> list[Expression]:
        return _narrowed(allowed, (tree.counts[leaf] > 0).tolist())

    def arm(leaf: int) -> Expression:
        is_open = open_in(leaf)
        *better, worst = sorted(order, key=lambda arm: -net[leaf][arm])
        return choice([(is_open[arm], rule.arms[arm]) for arm in better], rule.arms[worst])

    def scores(leaf: int) -> Expression:
        pairs = zip(open_in(leaf), net[leaf], strict=True)
        return tuple(choice([(is_open, score)], CLOSED) for is_open, score in pairs)

    def walk(at_leaf: Callable[[int], Expression], node: int = int(tree.roots[0])) -> Expression:
        if tree.feature[node] == LEAF:
            return at_leaf(node)
        left, right = (walk(at_leaf, int(tree.left[node]) + side) for side in (0, 1))
        return choice([(_goes_left(tree, rule.encoder, node), left)], right)

    return Logic(walk(arm), walk(lambda leaf: tuple(tree.values[leaf].tolist())), walk(scores))


def _goes_left(tree: Trees, encoder: Encoder, node: int) -> Test:
    worded, threshold = branch(tree, encoder, node, left=True), float(tree.threshold[node])
    if tree.level_set[node] >= 0 or abs(threshold) > BEYOND_ANY_NUMBER:
        return Test(
            worded.column, worded.test, tuple(map(str, worded.values)), bool(worded.or_blank)
        )
    return Test(worded.column, "<=", (threshold,), bool(worded.or_blank))  # words round a date


def _response(rule: StageRule, arm: int) -> Expression:
    terms = []
    for part in rule.model.parts:
        linear = part.predictor
        assert isinstance(linear, Linear)
        mean = _index(linear, rule.encoder, arm % linear.intercepts.size)
        if linear.link == "logit":
            mean = total(0.5, product(0.5, Apply("tanh", (product(0.5, mean),))))
        terms.append(product(float(part.weight), mean))
    return total(*terms)


def _index(linear: Linear, encoder: Encoder, output: int) -> Expression:
    basis, weights = linear.basis, linear.coefficients[:, output]

    def of(terms: list[int], factors: list[float]) -> Expression:
        return _of_one_column(basis, encoder, terms, factors)

    singles = []
    for source in np.unique(basis.source):
        own = np.flatnonzero(basis.source == source)
        singles.append(of(own.tolist(), weights[own].tolist()))
    pairs = zip(basis.products.tolist(), weights[len(basis.source) :].tolist(), strict=True)
    products = [
        product(of([first], [weight]), of([second], [1.0])) for (first, second), weight in pairs
    ]
    return total(float(linear.intercepts[output]), *singles, *products)


def _of_one_column(
    basis: Basis, encoder: Encoder, terms: list[int], weights: list[float]
) -> Expression:
    """The weighted sum of some standardized terms that all read the same column."""
    column = encoder.inputs[basis.source[terms[0]]]
    term, point = basis.term[terms], basis.point[terms]
    centre, scale = basis.centre[terms], basis.scale[terms]
    # A blank and each level stand for a constant, which the basis itself works out.
    cells = np.r_[np.nan, np.arange(len(column.levels))][:, None]
    alone = Basis(0 * term, term, point, centre, scale)
    if_blank, *if_level = (alone.expand(cells) @ np.array(weights)).tolist()
    if column.is_category:
        levels = (Test(column.name, "in", (level,), False) for level in column.levels)
        return choice(zip(levels, if_level, strict=True), if_blank)

    def raw(kind: int, point: float) -> Expression:
        if kind == Term.LEVEL:
            return choice([(Test(column.name, "in", (point,), False), 1.0)], 0.0)
        if kind == Term.HINGE:
            return Apply("max", (total(Value(column.name), -point), 0.0))
        return Value(column.name) if kind == Term.VALUE else 0.0

    each = zip(term, point.tolist(), centre.tolist(), (weights / scale).tolist(), strict=True)
    known = total(*(product(slope, total(raw(k, at), -middle)) for k, at, middle, slope in each))
    return choice([(is_blank(column.name), if_blank)], known)
