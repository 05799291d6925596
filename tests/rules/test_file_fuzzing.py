"""A rule file, however it was altered, advises or raises InputError. OTR_FUZZ lengthens the run."""

import contextlib
import hashlib
import json
import os
import random

import numpy as np
import pytest
from msgspec import structs

from otr_core import InputError, load_rule
from otr_core.rules.model import Part
from otr_core.rules.network import Layer, Network, Router
from otr_core.rules.products import Axes, Products
from tests.studies import fit, trial

ROUNDS = 80 * int(os.environ.get("OTR_FUZZ", "1"))
INTEGERS = [-(2**63), -2, -1, 0, 1, 2, 3, 64, 2**26, 2**31, 2**63 - 1, 10**30]
NUMBERS = [0.0, -1.0, 1e-320, 1e308, -1e308, 0.5]
WORDS = [
    "",
    "age",
    "site",
    "a",
    "category",
    "date",
    "number",
    "in",
    "<",
    "logit",
    "trees",
    "\ud800",
]

TABLE = trial().assign(site=lambda table: np.where(table.age > 55, "north", "south"))
TABLE.loc[::9, "score"] = np.nan
PEOPLE = TABLE.head(12)


def with_every_kind_of_part(rule):
    stage = rule.stage()
    basis = stage.model.parts[0].predictor.basis
    base = Layer(np.ones((1, basis.width, 2)), np.zeros((1, 2)))
    head = Layer(np.ones((2, 2, 1)), np.zeros((2, 1)))
    network = Network(basis, (base,), ((head,), (head,)), Router(0, np.array([50.0]), 0))
    axes = Axes.spanning(basis, np.ones((basis.width, 1)), np.eye(basis.width))
    pair, terms = np.arange(2), np.array([[0, 1], [1, -1]])
    products = Products(axes, pair, pair, np.zeros(2), np.ones(2), terms, np.eye(2), np.zeros(2))
    model = structs.replace(stage.model, parts=(*stage.model.parts, Part(network), Part(products)))
    return structs.replace(rule, stages=(structs.replace(stage, model=model),))


@pytest.fixture(scope="module", params=["q", "aipw_tree"])
def saved(request):
    rule = fit(
        TABLE,
        method=request.param,
        covariates=["age", "score", "site"],
        recode={"score": {"999": None}},
        forbid=[{"arm": "b", "when": [{"column": "age", "test": ">", "value": 75}]}],
    ).rule
    return (with_every_kind_of_part(rule) if request.param == "q" else rule).to_bytes()


def places(node):
    """Every (container, key) in a JSON document; long lists give only their first few."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 3)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def altered(value, rng):
    """Mostly a value of the same type, so that the change gets past the decoder."""
    if rng.random() < 0.05:
        return rng.choice([None, [], {}, "x", 1, [[]]])
    if isinstance(value, dict) and value.keys() == {"shape", "values"}:
        shape = [rng.choice([0, 1, 2, 3]) for _ in range(rng.choice([1, 2, 3]))]
        with contextlib.suppress(TypeError):
            shape = rng.choice([shape, [*value["shape"][:-1], shape[0]], value["shape"][::-1]])
            size = min(int(np.prod(shape)), 1000)
            return {"shape": shape, "values": ((value["values"] or [0]) * size)[:size]}
    if isinstance(value, dict):
        return {key: value[key] for key in value if rng.random() < 0.8}
    if isinstance(value, list):
        return rng.choice([[], value[1:], value[:-1], value + value[:1], value[::-1]])
    choices = {bool: [True, False], int: INTEGERS, float: NUMBERS}
    return rng.choice(choices.get(type(value), WORDS))


def sealed(rule):
    body = json.dumps(rule)
    digest = hashlib.sha256(body.encode()).hexdigest()
    return f'{{"format":"otr-rule","version":1,"sha256":"{digest}","rule":{body}}}'.encode()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # absurd numbers may overflow
def test_an_altered_rule_with_a_fresh_checksum_advises_or_is_refused(saved):
    rng, advised = random.Random(0), 0
    for _ in range(ROUNDS):
        content = json.loads(saved)["rule"]
        for _ in range(rng.choice([1, 1, 2, 3])):
            node, key = rng.choice(list(places(content)))
            node[key] = altered(node[key], rng)
        with contextlib.suppress(InputError):
            rule = load_rule(sealed(content))
            advice = rule.recommend(PEOPLE)
            assert advice["recommended"].isin(rule.stage().arms).all()
            assert rule.effects(PEOPLE).shape == (len(PEOPLE), len(rule.stage().arms))
            assert rule.options(PEOPLE.head(1))["recommended"].sum() == 1
            advised += 1
    assert 0.1 * ROUNDS < advised < 0.9 * ROUNDS  # the changes reach both the checks and the model


def test_changed_bytes_never_change_the_advice(saved):
    rng, expected = random.Random(0), load_rule(saved).recommend(PEOPLE)
    for _ in range(ROUNDS):
        start = rng.randrange(rng.choice([120, len(saved)]))
        new = rng.choice([b"", rng.randbytes(1), b"9", b" ", b"[" * 5000])
        with contextlib.suppress(InputError):
            rule = load_rule(saved[:start] + new + saved[start + rng.choice([0, 1, 50]) :])
            assert rule.recommend(PEOPLE).equals(expected)


def test_a_rule_that_would_take_endless_steps_is_refused(saved):
    content = json.loads(saved)["rule"]
    content["stages"][0]["bars"] *= 3000
    with pytest.raises(InputError, match="too many conditions"):
        load_rule(sealed(content))
    content["stages"] *= 20
    with pytest.raises(InputError, match="more parts"):
        load_rule(sealed(content))


def test_deep_nesting_is_refused():
    with pytest.raises(InputError, match="damaged"):
        load_rule(b'{"format":"otr-rule","version":1,"rule":' + b"[" * 10**6)
