"""Advises one person from `plain_rule`, as `rule.recommend` does.

The Python export carries this source, so it may use only the standard library of Python 3.8.
templates/interpreter.js does the same steps in the browser.
"""

from __future__ import annotations

import bisect
import datetime
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

TYPOGRAPHY = str.maketrans("‘’‐–—−", "''----")
TESTS: dict[str, Callable[[float, list], bool]] = {
    "<": lambda value, operands: value < operands[0],
    "<=": lambda value, operands: value <= operands[0],
    ">": lambda value, operands: value > operands[0],
    ">=": lambda value, operands: value >= operands[0],
    "in": lambda value, operands: value in operands,
    "not in": lambda value, operands: value not in operands,
}
LEVEL, BLANK, HINGE = 1, 2, 3  # the kinds of term besides the number itself
LINE, STEP, RAMP, BEND, BUMP, SIGN, SOFTPLUS = range(7)
LEAF = NO_FACTOR = -1


def advise(rule: dict, person: Any) -> dict[str, Any]:
    x, flags = read(rule, person)
    responses = predict(rule, x)
    if not all(map(math.isfinite, responses)):
        raise ValueError("This person's values are too extreme for this rule to work with.")
    bars = [bar for bar in rule["bars"] if all(meets(each, x) for each in bar["when"])]
    net = {arm: responses[arm] - rule["prices"][arm] for arm in open_arms(rule, bars, x)}
    chosen = max(net, key=lambda arm: (net[arm], arm == rule["reference"]))
    rival = max((arm for arm in net if arm != chosen), key=net.__getitem__, default=None)
    advantage, low, high = lead(rule, chosen, rival, responses)
    arms, scale = rule["arms"], rule["scale"]
    if scale["kind"] != "number":
        responses = [clip(response, 0, 1) for response in responses]
    expected = [scale["offset"] + scale["factor"] * response for response in responses]
    return {
        "verdict": rule["verdict"],
        "recommended": arms[chosen],
        "next_best": "" if rival is None else arms[rival],
        "advantage": advantage,
        "advantage_low": low,
        "advantage_high": high,
        "too_close": low is not None and low <= 0,
        "expected": {label: expected[arm] for arm, label in enumerate(arms)},
        "flags": flags + [bar["flag"] for bar in bars if bar["flag"]],
    }


def meets(condition: dict, x: list) -> bool:
    value = x[condition["input"]]
    if value is None:
        return condition["or_blank"]
    return TESTS[condition["test"]](value, condition["operands"])


def open_arms(rule: dict, bars: list[dict], x: list) -> list[int]:
    """The user's bars always hold. A lack of past cases yields where it would leave no arm."""
    forbidden = {bar["arm"] for bar in bars if not bar["learned"]}
    arms = [arm for arm in range(len(rule["arms"])) if arm not in forbidden]
    arms = [arm for arm in arms if all(bar["arm"] != arm for bar in bars)] or arms
    if rule["tried"]:
        tree = rule["parts"][0]
        tried = rule["tried"][leaf(tree, tree["roots"][0], x)]
        arms = [arm for arm in arms if tried[arm]] or arms
    return arms


def lead(rule: dict, first: int, second: int | None, responses: list[float]) -> list:
    """Of one arm over another, net of prices; then the ends of its 95% interval, if it has one."""
    if second is None:
        return [None, None, None]
    predicted, lines = responses[first] - responses[second], rule["calibration"]
    gaps: list = [predicted, None, None]
    if lines:
        shift = predicted - lines["centre"][first][second]
        line = lines["level"][first][second] + lines["slope"][first][second] * shift
        constant, cross, square = (part[first][second] for part in lines["reach"])
        reach = math.sqrt(max(constant + shift * (2 * cross + shift * square), 0))
        gaps[1:] = min(line, predicted) - reach, max(line, predicted) + reach
    bound = math.inf if rule["scale"]["kind"] == "number" else 1
    price, unit = rule["prices"][first] - rule["prices"][second], abs(rule["scale"]["factor"])
    return [None if gap is None else unit * (clip(gap, -bound, bound) - price) for gap in gaps]


def read(rule: dict, person: Any) -> tuple[list, list[str]]:
    """Each input as a number, a level's place or None; and the flags that they raise."""
    needed = [column["name"] for column in rule["inputs"] if column["used"]]
    missing = [name for name in needed if name not in person]
    if missing:
        raise ValueError(f"No value for {missing}. Give None for a blank.")
    x, flags = [], []
    for column in rule["inputs"]:
        try:
            value = read_cell(column, person.get(column["name"]))
            is_number = value is not None and column["kind"] != "category"
            unfamiliar = is_number and not column["low"] <= value <= column["high"]
        except KeyError:
            value, unfamiliar = None, True
        except ValueError:
            if column["used"]:
                raise
            value, unfamiliar = None, False
        x.append(value)
        if unfamiliar:
            flags.append(column["if_unfamiliar"])
        elif value is None and column["if_blank"]:
            flags.append(column["if_blank"])
    return x, flags


def read_cell(column: dict, cell: Any) -> float | None:
    """KeyError for a level that the rule never learned; ValueError for what is no number."""
    kind, numbers = column["kind"], dict(column["numbers"])
    word = "" if cell is None else folded(str(cell), column["keeps_case"])
    if word in column["words"]:
        return column["words"][word]
    if word.lower() in column["blank_words"]:
        return column["blank"]
    try:
        number = days_since_1970(cell) if kind == "date" else float(cell)
    except (TypeError, ValueError):
        number = math.nan
    if kind == "category":
        return numbers[number]
    if not math.isfinite(number):
        example = "2024-12-31" if kind == "date" else "1234.5"
        raise ValueError(f"{column['name']!r} is {cell!r}. Write a {kind} like {example}.")
    return numbers.get(number, number)


def folded(word: str, keeps_case: bool) -> str:
    """Without what seldom tells labels apart: spaces, typography, a final full stop, case."""
    word = unicodedata.normalize("NFKC", word).translate(TYPOGRAPHY)
    word = "".join(c for c in word if not c.isspace() and unicodedata.category(c) != "Cf")
    word = re.sub(r"(?<=[^\W\d_])\.$", "", word)
    return word if keeps_case else word.lower()


def days_since_1970(cell: Any) -> float:
    moment = datetime.datetime.fromisoformat(str(cell).strip())
    in_utc = moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())
    return (in_utc - datetime.datetime(1970, 1, 1)) / datetime.timedelta(days=1)


def predict(rule: dict, x: list) -> list[float]:
    """Each arm's response, in which larger is better."""
    responses = [0.0] * len(rule["arms"])
    for part in rule["parts"]:
        outputs = PREDICTORS[part["type"]](part, x)
        if part.get("link") == "logit":
            outputs = [0.5 + 0.5 * math.tanh(index / 2) for index in outputs]
        for arm in range(len(responses)):
            responses[arm] += part["weight"] * own(outputs, arm)
    if rule["lead"]:  # one arm is taken to be best for all
        top = responses[rule["lead"]["arm"]]
        return [min(responses[arm], top - gap) for arm, gap in enumerate(rule["lead"]["margins"])]
    return responses


def linear(part: dict, x: list) -> list[float]:
    return affine(expand(part["basis"], x), part["coefficients"], part["intercepts"])


def products(part: dict, x: list) -> list[float]:
    design, (lows, highs) = expand(part["axes"]["basis"], x), part["axes"]["bounds"]
    axes = design + affine(design, part["axes"]["directions"], [0.0] * (len(lows) - len(design)))
    axes = list(map(clip, axes, lows, highs))
    factors = [
        curve(shape, (axes[part["axis"][at]] - part["knot"][at]) * part["slope"][at])
        for at, shape in enumerate(part["shape"])
    ]
    terms = [math.prod(factors[at] for at in term if at != NO_FACTOR) for term in part["terms"]]
    return affine(terms, part["coefficients"], part["intercepts"])


def curve(shape: int, position: float) -> float:
    inside = clip(position, -1.0, 1.0)
    if shape == STEP:
        return float(position > 0)
    if shape == RAMP:
        return 0.5 + inside * (0.75 - 0.25 * inside * inside)
    if shape == BEND:
        return 0.25 * (inside + 1) ** 2 + max(position - 1, 0)
    if shape == BUMP:
        return (1 - inside * inside) ** 2
    if shape == SIGN:
        return float((position > 0) - (position < 0))
    if shape == SOFTPLUS:
        return max(position, 0) + math.log1p(math.exp(-abs(position)))
    return position


def trees(part: dict, x: list) -> list[float]:
    leaves = [part["values"][leaf(part, root, x)] for root in part["roots"]]
    return [sum(values[output] for values in leaves) for output in range(len(leaves[0]))]


def leaf(tree: dict, node: int, x: list) -> int:
    while tree["feature"][node] != LEAF:
        value, level_set = x[tree["feature"][node]], tree["level_set"][node]
        if value is None:
            goes_left = tree["blank_left"][node]
        elif level_set >= 0 and value < len(tree["level_sets"][level_set]):
            goes_left = tree["level_sets"][level_set][int(value)]
        else:
            goes_left = value <= tree["threshold"][node]
        node = tree["left"][node] + (0 if goes_left else 1)
    return node


def network(part: dict, x: list) -> list[float]:
    router, head = part["router"], 0
    if router:
        value = x[router["column"]]
        head = router["blank"] if value is None else bisect.bisect_left(router["cuts"], value)
    signals = [expand(part["basis"], x)]  # one that all arms share, or one per arm
    for depth, layer in enumerate([*part["base"], *part["heads"][head]]):
        if depth:
            signals = [[max(value, 0.0) for value in signal] for signal in signals]
        arrays = signals, layer["weight"], layer["bias"]
        copies = range(max(map(len, arrays)))
        signals = [affine(*(own(array, arm) for array in arrays)) for arm in copies]
    return [signal[0] for signal in signals]


def expand(basis: dict, x: list) -> list[float]:
    """Standardized terms of one input each, then products of two of them."""
    terms = []
    for at, kind in enumerate(basis["term"]):
        value, point = x[basis["source"][at]], basis["point"][at]
        if kind == BLANK:
            value = float(value is None)
        elif kind == LEVEL and value is not None:
            value = float(value == point)
        elif kind == HINGE and value is not None:
            value = max(value - point, 0.0)
        terms.append(0.0 if value is None else (value - basis["centre"][at]) / basis["scale"][at])
    return terms + [terms[first] * terms[second] for first, second in basis["products"]]


def affine(values: list[float], matrix: list[list[float]], offsets: list[float]) -> list[float]:
    return [
        sum(map(operator.mul, values, (row[output] for row in matrix))) + offset
        for output, offset in enumerate(offsets)
    ]


def own(items: Sequence, arm: int) -> Any:
    """An arm's own item, or the one that all arms share."""
    return items[arm % len(items)]


def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


PREDICTORS = {"linear": linear, "products": products, "trees": trees, "network": network}
