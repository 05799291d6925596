"""`StageRule.decide` as one expression."""

from otr_core.basics.spec import Condition
from otr_core.rules.encoder import Encoder
from otr_core.rules.exports.expression import (
    Best,
    Expression,
    Test,
    all_of,
    any_of,
    call,
    choice,
    negated,
    split,
    total,
)
from otr_core.rules.exports.formulas import goes_left, responses
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF, Trees

CLOSED = -1e120  # the score of an arm that is not open: Oracle's numbers end at 1e126


def chosen_arm(rule: StageRule) -> Expression:
    """Its label."""
    by_user, by_data = (_unbarred(rule, learned) for learned in (False, True))
    allowed = _narrowed(by_user, by_data)
    # Among equals the reference comes first.
    order = sorted(range(len(rule.arms)), key=lambda arm: arm != rule.reference)
    if (tree := rule.model.tree) is not None:
        return _by_tree(rule, tree, allowed, order)
    if (lead := rule.model.lead) is not None:
        others = [arm for arm in order if arm != lead.arm]
        if not any(bar.arm == lead.arm for bar in rule.bars):
            return rule.arms[lead.arm]
        if len(others) == 1:
            return choice([(allowed[lead.arm], rule.arms[lead.arm])], rule.arms[others[0]])
    predicted = responses(rule.model, rule.encoder.inputs, rule.reference)
    scores = [
        choice([(negated(allowed[arm]), CLOSED)], total(predicted[arm], -float(rule.prices[arm])))
        for arm in order
    ]
    labels = [rule.arms[arm] for arm in order]
    if len(order) == 2:  # each score is printed once, where `Best` prints it twice
        return choice([(call(">=", *scores), labels[0])], labels[1])
    return Best(tuple(labels), tuple(scores))


def _test(condition: Condition, encoder: Encoder) -> Test:
    column = encoder.inputs[encoder.names.index(condition.column)]
    operands = tuple(map(float, column.operands(condition)))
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


def _by_tree(
    rule: StageRule, tree: Trees, allowed: list[Expression], order: list[int]
) -> Expression:
    """A readable tree stays readable: its leaves name arms."""
    net = (tree.values - rule.prices).tolist()

    def walk(node: int) -> Expression:
        if tree.feature[node] != LEAF:
            left, right = (walk(int(tree.left[node]) + side) for side in (0, 1))
            return split(goes_left(tree, rule.encoder.inputs, node), left, right)
        is_open = _narrowed(allowed, (tree.counts[node] > 0).tolist())
        *better, worst = sorted(order, key=lambda arm: -net[node][arm])
        return choice([(is_open[arm], rule.arms[arm]) for arm in better], rule.arms[worst])

    return walk(int(tree.roots[0]))
