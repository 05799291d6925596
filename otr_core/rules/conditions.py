"""Conditions on people: read off a tree, and put into words."""

from collections.abc import Sequence

from otr_core.basics.rounding import plain
from otr_core.basics.spec import Condition, Label
from otr_core.rules.encoder import Encoder
from otr_core.rules.trees import Trees

WORDS = {"<": "is below", "<=": "is at most", ">": "is above", ">=": "is at least"}
BEYOND_ANY_NUMBER = 1e300  # a threshold past this separates blanks from all numbers


def branch(tree: Trees, encoder: Encoder, node: int, left: bool) -> Condition:
    """What sends a person down one side of a split."""
    column, or_blank = encoder.inputs[tree.feature[node]], bool(tree.blank_left[node]) == left
    if tree.level_set[node] >= 0:
        sides = zip(column.levels, tree.level_sets[tree.level_set[node]], strict=False)
        return Condition(column.name, "in", tuple(v for v, on in sides if on == left), or_blank)
    threshold = float(tree.threshold[node])
    if abs(threshold) > BEYOND_ANY_NUMBER:
        return Condition(column.name, "not in" if left == (threshold > 0) else "in", (), or_blank)
    value = column.show(threshold) if column.kind.startswith("date") else threshold
    return Condition(column.name, "<=" if left else ">", value, or_blank)


def conditions_to(tree: Trees, encoder: Encoder, node: int) -> tuple[Condition, ...]:
    """The conditions that lead to a node; two of a kind on one column become one."""
    kept: dict[tuple[str, str], Condition] = {}
    for step, left in tree.paths()[node]:
        new = branch(tree, encoder, step, left)
        if old := kept.get((new.column, new.test)):
            value: Label | tuple[Label, ...] = new.value  # the later cut is the tighter
            if new.test == "in":
                value = tuple(level for level in new.values if level in old.values)
            new = Condition(new.column, new.test, value, old.or_blank and new.or_blank)
        kept[new.column, new.test] = new
    return tuple(kept.values())


def in_words(conditions: Sequence[Condition], encoder: Encoder | None = None) -> str:
    """Such as "age is above 60 and site is A or B".

    Given the encoder, blanks are mentioned only for columns that had some in training.
    """
    complete = {c.name for c in encoder.inputs if not c.blank_share} if encoder else set()
    phrases = []
    for condition in conditions:
        shown = [plain(v, 12) if isinstance(v, float) else str(v) for v in condition.values]
        if not shown:
            test = "is blank" if condition.test == "in" else "is not blank"
        else:
            verb = WORDS.get(condition.test, "is" if condition.test == "in" else "is not")
            test = f"{verb} {' or '.join(shown)}"
            test += " (or blank)" * bool(condition.or_blank and condition.column not in complete)
        phrases.append(f"{condition.column} {test}")
    return " and ".join(phrases) or "everyone"
