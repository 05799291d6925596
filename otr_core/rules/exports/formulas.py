"""A model's predictors as expressions."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from otr_core.basics.arrays import Floats
from otr_core.rules.basis import Basis, Term
from otr_core.rules.conditions import BEYOND_ANY_NUMBER
from otr_core.rules.encoder import Input
from otr_core.rules.exports.expression import (
    Expression,
    Lookup,
    Test,
    Value,
    call,
    choice,
    clip,
    is_blank,
    minus,
    product,
    split,
    total,
)
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Predictor
from otr_core.rules.network import Layer, Network
from otr_core.rules.products import CURVES, NO_FACTOR, Products, Shape
from otr_core.rules.trees import LEAF, Trees

Inputs = Sequence[Input]

# Each names its position as seldom as it can, since every mention is printed in full.
WRITTEN_CURVES: dict[Shape, Callable[[Expression], Expression]] = {
    Shape.LINE: lambda at: at,
    Shape.STEP: lambda at: choice([(call(">", at, 0.0), 1.0)], 0.0),
    # The cubic, by sin 3θ = 3 sin θ − 4 sin³ θ.
    Shape.RAMP: lambda at: _halfway(
        call("sin", product(3.0, call("asin", product(0.5, clip(at, -1.0, 1.0)))))
    ),
    Shape.BEND: lambda at: total(
        product(0.25, call("square", total(clip(at, -1.0, 1.0), 1.0))),
        call("max", minus(at, 1.0), 0.0),
    ),
    Shape.BUMP: lambda at: call("square", minus(call("square", clip(at, -1.0, 1.0)), 1.0)),
    Shape.SIGN: lambda at: call("sign", at),
    Shape.SOFTPLUS: lambda at: total(
        call("max", at, 0.0),
        # PostgreSQL takes an exponential that underflows for an error.
        call("ln", total(1.0, call("exp", product(-1.0, call("min", call("abs", at), 50.0))))),
    ),
}


def responses(model: Model, inputs: Inputs, reference: int) -> list[Expression]:
    """Each arm's response, less an amount that is the same for all arms and so decides nothing."""
    terms: list[list[Expression]] = [[] for _ in range(model.arms)]
    for part in model.parts:
        for arm, output in enumerate(_outputs(part.predictor, inputs, reference)):
            terms[arm].append(product(float(part.weight), output))
    found = [total(*of_arm) for of_arm in terms]
    if (lead := model.lead) is None:
        return found
    caps = [total(found[lead.arm], -float(margin)) for margin in lead.margins]
    return [
        own if arm == lead.arm else call("min", own, caps[arm]) for arm, own in enumerate(found)
    ]


def _outputs(predictor: Predictor, inputs: Inputs, reference: int) -> list[Expression]:
    """One per arm, or none if all arms share one."""
    if isinstance(predictor, Trees):
        values = predictor.values
        if values.shape[1] == 1:
            return []
        return [_trees(predictor, inputs, of_arm - values[:, reference]) for of_arm in values.T]
    if isinstance(predictor, Network):
        indices = _network(predictor, inputs) if predictor.outputs > 1 else []
    elif predictor.intercepts.size == 1:
        return []
    else:
        weights = np.vstack([predictor.coefficients, predictor.intercepts])
        if predictor.link == "identity":
            weights = weights - weights[:, [reference]]
        terms = (
            _expand(predictor.basis, inputs)
            if isinstance(predictor, Linear)
            else _products(predictor, inputs)
        )
        indices = [_weighted([*terms, 1.0], of_arm) for of_arm in weights.T]
    if predictor.link == "identity":
        return indices
    return [_halfway(call("tanh", product(0.5, index))) for index in indices]


def _halfway(wave: Expression) -> Expression:
    """From between −1 and 1 to between 0 and 1."""
    return total(0.5, product(0.5, wave))


def _weighted(terms: Sequence[Expression], weights: Floats) -> Expression:
    """The terms of one category become one lookup."""
    tables: dict[str, Floats] = {}
    others = []
    for term, weight in zip(terms, weights.tolist(), strict=True):
        if isinstance(term, Lookup):
            table = weight * np.array([term.if_blank, *term.if_level])
            tables[term.column] = tables.get(term.column, 0.0) + table
        else:
            others.append(product(weight, term))
    return total(*others, *(_lookup(column, table) for column, table in tables.items()))


def _lookup(column: str, table: Floats) -> Expression:
    """`table` holds a blank's number, then each level's."""
    if_blank, *if_level = table.tolist()
    return Lookup(column, tuple(if_level), if_blank) if np.ptp(table) else if_blank


def _expand(basis: Basis, inputs: Inputs) -> list[Expression]:
    terms = [_term(basis, at, inputs[source]) for at, source in enumerate(basis.source)]
    return terms + [product(terms[first], terms[second]) for first, second in basis.products]


def _term(basis: Basis, at: int, column: Input) -> Expression:
    """In the basis's own order of operations, so that a step falls on the same side of a value."""
    one = basis.select(np.array([at]))
    alone = Basis(0 * one.source, one.term, one.point, one.centre, one.scale)

    def of(*cells: float) -> Floats:
        return alone.expand(np.array(cells)[:, None])[:, 0]

    if column.is_category:
        return _lookup(column.name, of(np.nan, *range(len(column.levels))))
    kind, point, centre = one.term[0], float(one.point[0]), float(one.centre[0])
    if kind in (Term.BLANK, Term.LEVEL):
        if_blank, if_equal, otherwise = of(np.nan, point, point + 1).tolist()
        equal = Test(column.name, "in", (point,), or_blank=False)
        return choice([(is_blank(column.name), if_blank), (equal, if_equal)], otherwise)
    raw: Expression = Value(column.name, centre)
    if kind == Term.HINGE:
        raw = choice([(is_blank(column.name), centre)], call("max", minus(raw, point), 0.0))
    return call("/", minus(raw, centre), float(one.scale[0]))


def _products(model: Products, inputs: Inputs) -> list[Expression]:
    design = _expand(model.axes.basis, inputs)
    axes = design + [_weighted(design, direction) for direction in model.axes.directions.T]

    @cache
    def factor(at: int) -> Expression:
        axis, shape = axes[model.axis[at]], Shape(model.shape[at])
        low, high = model.axes.bounds[:, model.axis[at]].tolist()
        knot, slope = float(model.knot[at]), float(model.slope[at])
        if not isinstance(axis, Lookup):
            return WRITTEN_CURVES[shape](product(minus(clip(axis, low, high), knot), slope))
        positions = (np.clip([axis.if_blank, *axis.if_level], low, high) - knot) * slope
        return _lookup(axis.column, CURVES[shape](positions) if shape in CURVES else positions)

    terms = model.terms.tolist()
    return [product(*(factor(at) for at in term if at != NO_FACTOR)) for term in terms]


def _trees(trees: Trees, inputs: Inputs, values: Floats) -> Expression:
    def walk(node: int) -> Expression:
        if trees.feature[node] == LEAF:
            return float(values[node])
        test, left = goes_left(trees, inputs, node), int(trees.left[node])
        return split(test, walk(left), walk(left + 1))

    return total(*map(walk, trees.roots.tolist())) if values.any() else 0.0


def goes_left(trees: Trees, inputs: Inputs, node: int) -> Test:
    column, blank_left = inputs[trees.feature[node]], bool(trees.blank_left[node])
    if trees.level_set[node] < 0:
        return _at_most(column, float(trees.threshold[node]), blank_left)
    left = np.arange(len(column.levels)) <= trees.threshold[node]
    chosen = trees.level_sets[trees.level_set[node], : len(left)]
    left[: len(chosen)] = chosen
    return Test(column.name, "in", tuple(map(float, np.flatnonzero(left))), blank_left)


def _at_most(column: Input, cut: float, or_blank: bool) -> Test:
    if column.is_category:
        codes = (float(code) for code in range(len(column.levels)) if code <= cut)
        return Test(column.name, "in", tuple(codes), or_blank)
    if abs(cut) > BEYOND_ANY_NUMBER:
        return Test(column.name, "not in" if cut > 0 else "in", (), or_blank)
    return Test(column.name, "<=", (cut,), or_blank)


def _network(network: Network, inputs: Inputs) -> list[Expression]:
    design = _expand(network.basis, inputs)

    def index(layers: Sequence[Layer], arm: int) -> Expression:
        signal = design
        for depth, layer in enumerate(layers):
            if depth:
                signal = [call("max", unit, 0.0) for unit in signal]
            weight, bias = (array[arm % len(array)] for array in (layer.weight, layer.bias))
            signal = [_weighted([*signal, 1.0], unit) for unit in np.vstack([weight, bias]).T]
        return signal[0]

    def routed(arm: int) -> Expression:
        heads = [index((*network.base, *head), arm) for head in network.heads]
        if (router := network.router) is None:
            return heads[0]
        column = inputs[router.column]
        tests = [_at_most(column, cut, or_blank=False) for cut in router.cuts.tolist()]
        branches = [(is_blank(column.name), heads[router.blank]), *zip(tests, heads, strict=False)]
        return choice(branches, heads[len(tests)])

    return [routed(arm) for arm in range(network.outputs)]
