"""Rules that use everything an export must carry, and people who try each of its edges."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace

import otr_core
from otr_core.basics.spec import Condition
from otr_core.learners.registry import METHODS
from otr_core.rules.basis import Basis, Term
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.rules.network import Layer, Network, Router
from otr_core.rules.products import NO_FACTOR, Axes, Products, Shape
from otr_core.rules.stage import Bar
from tests.learners.test_contract import usual_rule

ARMS = ["None", "O'Neil \"*/ --\\", "</script><img src=x onerror=alert(1)>"]
SITES = ["Émile's \\ ward", "None", "'); DROP TABLE people; --", "<b>{{ 7*7 }}</b>", "007"]
AGE, SITE = 'age "in" `years`]', "__proto__"
COVARIATES = [AGE, SITE, "seen", "smoker", "dose", "flag"]
WEEK = np.timedelta64(7, "D")


def cases(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    age, site = rng.uniform(20, 80, rows).round(1), rng.integers(len(SITES), size=rows)
    week, arm, flag = (
        rng.integers(-50, 50, rows),
        rng.integers(3, size=rows),
        rng.random(rows) < 0.5,
    )
    dose = np.where(rng.random(rows) < 0.1, 999, rng.integers(1, 9, rows))
    best = np.where(age > 55, np.where(week > 10, 0, 1), np.where(site % 2, 2, dose == 999))
    y = 3.0 * (arm == best) + flag + rng.normal(size=rows)
    table = {
        AGE: np.where(rng.random(rows) < 0.05, np.nan, age),
        SITE: np.where(rng.random(rows) < 0.05, None, np.array(SITES)[site]),
        "seen": (np.datetime64("1970-02-01") + week * WEEK).astype(str),
        "smoker": rng.choice(["Yes", "No"], rows),
        "dose": dose,
        "flag": flag.astype(int),
        "arm": np.array(ARMS)[arm],
        "then": rng.choice(["stay", "switch"], rows),
        "y": y,
        "relapse": np.where(y < 1.5, "yes", "no"),
    }
    table = pd.DataFrame(table)
    table["gene"] = rng.choice(["AA", "Aa", "aa"], rows)
    table["town"] = rng.choice(["Leon", "León", "Lyon"], rows)
    table["ward"] = rng.choice([1, 2.5, 10, 100], rows)
    table["visits"] = rng.choice([np.nan, 1, 2, 3, 99], rows)
    table["aid"] = rng.choice([None, "grant", "loan", "n/a", "refused"], rows)
    table["carrier"] = rng.choice(["BB", "Bb", "bb"], rows)
    return table.assign(
        final=y + 3 * ((table.then == "switch") == (arm == 2)),
        days=np.exp(y / 3).round(2),
        died=rng.random(rows) < 0.8,
        school=rng.integers(40, size=rows),
        weight=rng.integers(1, 4, rows),
        age=table[AGE],
        score=rng.normal(size=rows),
    )


def _fit(rows=900, **settings):
    question = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": COVARIATES}
    reading = {"recode": {"dose": {"999": None}, "smoker": {"former": "No"}}, "folds": 2}
    return otr_core.fit(
        cases(rows), **question | reading | {"propensity": "randomized"} | settings
    ).rule


def _ban(arm, *when):
    return {"arm": arm, "when": [{"column": c, "test": t, "value": v} for c, t, v in when]}


LIMITS = {
    "costs": {ARMS[1]: 0.04},
    "reference": ARMS[2],
    "forbid": [
        _ban(ARMS[2], (AGE, "<", 40), ("smoker", "in", "Yes")),
        _ban(ARMS[1], ("seen", ">=", "1970-09-06")),
        _ban(ARMS[1], ("dose", "not in", [1, 2, 3, 4, 5, 6]), (SITE, "not in", SITES[:2])),
    ],
}


def _with_stage(rule, **changes):
    return replace(rule, stages=(replace(rule.stage(), **changes),))


def _all_barred(rule):
    """Learned bars that can close every arm, and so must yield."""
    when = [Condition("flag", "in", 1), Condition(AGE, ">", 45, False), Condition("dose", "<=", 4)]
    learned = (Bar(arm, (condition,), "rare", True) for arm, condition in enumerate(when))
    return _with_stage(rule, bars=(*rule.stage().bars, *learned))


def _with_untried_arms(rule):
    tree = rule.stage().model.tree
    counts = tree.counts * (np.random.default_rng(0).random(tree.counts.shape) < 0.5)
    return _with_stage(rule, model=Model(3, (Part(replace(tree, counts=counts)),)))


def _curved(rule):
    """Two linear parts: one with hinges and products, and one that all arms share."""
    rng, x = np.random.default_rng(0), rule.stage().encoder.encode(cases())[0]
    terms = [(0, Term.HINGE, 50), (0, Term.BLANK, 0), (1, Term.LEVEL, 2), (4, Term.LEVEL, 3)]
    basis = replace(Basis.standardized(x, terms), products=np.array([[0, 2], [2, 3], [0, 0]]))
    parts = [Linear(basis, rng.normal(size=(7, arms)), rng.normal(size=arms)) for arms in (3, 1)]
    return _with_stage(rule, model=Model(3, (Part(parts[0], 0.7), Part(parts[1], 0.3))))


def _tied(rule):
    return _with_stage(
        rule, model=Model(3, (Part(Linear.constant(np.ones(3))),)), prices=np.zeros(3)
    )


def _spelled():
    """Labels that a database would merge or print otherwise, and blanks that have a meaning."""
    recode = {
        "visits": {"": 0, "99": None},
        "aid": {"": "no aid", "refused": None},
        "carrier": {"Bb": "carrier", "bb": "carrier"},
    }
    covariates = ["gene", "town", "ward", "flag", *recode]
    return _fit(400, method="q", covariates=covariates, recode=recode, kinds={"ward": "category"})


def _every_label_counts(rule):
    """Random weights, so that misreading any one cell changes the arm of many."""
    rng, encoder = np.random.default_rng(0), rule.stage().encoder
    basis = Basis.linear(encoder.features(encoder.encode(cases())[0]))
    linear = Linear(basis, rng.normal(size=(basis.width, 3)), np.zeros(3))
    return _with_stage(rule, model=Model(3, (Part(linear),)))


def _barred_by_labels(rule):
    """Bars are tests of levels, as a tree's splits are."""
    when = [("gene", "in", "Aa"), ("town", "not in", "León"), ("aid", "in", "no aid")]
    when += [("ward", "in", 10), ("visits", "<", 1), ("aid", "not in", "no aid")]
    bars = (Bar(at % 3, (Condition(*c, at > 3),), "rare", True) for at, c in enumerate(when))
    return _with_stage(rule, bars=tuple(bars))


def _every_predictor(fitted):
    """A sum of each curve along each kind of axis, a forest, and networks with a router."""
    rng, encoder = np.random.default_rng(0), fitted.stage().encoder
    x = encoder.encode(cases())[0]
    terms = [(0, Term.VALUE, 0), (1, Term.LEVEL, 2), (4, Term.BLANK, 0), (2, Term.VALUE, 0)]
    basis = Basis.standardized(x, terms)
    axes = Axes.spanning(basis, rng.normal(size=(4, 1)), basis.expand(x))
    shape, axis = np.divmod(np.arange(5 * len(Shape)), 5)
    pairs = np.c_[np.arange(len(axis)), rng.choice([NO_FACTOR, 5, 12, 30], len(axis))]
    knot, slope = rng.normal(size=(2, len(axis)))
    knot[5] = basis.expand(np.full((1, x.shape[1]), 45.0))[0, 0]  # a step right at an age
    weights = rng.normal(size=(len(pairs), 3)) / 3
    curves = Products(axes, axis, shape, knot, slope, pairs, weights, np.zeros(3), "logit")

    def layer(copies, inputs, outputs):
        weight = rng.normal(size=(copies, inputs, outputs))
        return Layer(weight / inputs, rng.normal(size=(copies, outputs)) / 4)

    def network(router):
        heads = tuple((layer(3, 2, 1),) for _ in range(3))
        return Network(basis, (layer(1, 4, 2),), heads, router, "logit")

    tree = rule("greedy tree").stage().model.tree
    forest = replace(tree, counts=np.empty((0, 0), np.int64), values=tree.values / 30)
    routers = Router(0, np.array([45.0]), 2), Router(1, np.array([0.5, 2.0]), 1)
    parts = [Part(each, 0.3) for each in (curves, forest, *map(network, routers))]
    return _with_stage(fitted, model=Model(3, tuple(parts)))


def _by_method(method):
    """To keep the suite quick, it is small and borrows its intervals from another fit."""
    if METHODS[method].unavailable and (remedy := METHODS[method].unavailable()):
        pytest.skip(remedy)
    if method in ("auto", "x") or method.endswith(
        "net"
    ):  # the slowest are fitted once for all tests
        fitted = usual_rule(method)
    else:
        options = {"trees": 4} if method == "forest" else None
        fitted = _fit(240, method=method, options=options, evaluate=False)
    return _with_stage(fitted, calibration=rule("linear").stage().calibration)


def _without_overlap():
    table = cases(300).assign(arm=lambda t: np.where(t[AGE] > 50, *ARMS[:2]))
    question = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": [AGE, "flag"]}
    return otr_core.fit(table, **question, method="q", folds=2).rule


SURVIVAL = {"method": "q", "outcome": "days", "event": "died", "horizon": 2}
STAGES = [{"treatment": "arm", "covariates": COVARIATES}, {"treatment": "then", "covariates": []}]
RULES = {
    "greedy tree": lambda: _fit(method="aipw_tree"),
    "tree with limits": lambda: _fit(method="aipw_tree", capacity={ARMS[2]: 0.2}, **LIMITS),
    "tree with untried arms": lambda: _with_untried_arms(_all_barred(rule("tree with limits"))),
    "linear": lambda: _fit(method="q"),
    "logit with limits": lambda: _fit(method="q", outcome="relapse", better="lower", **LIMITS),
    "all arms barred": lambda: _all_barred(rule("logit with limits")),
    "curved": lambda: _curved(rule("linear")),
    "tied": lambda: _tied(rule("logit with limits")),
    "second stage": lambda: _fit(
        method="aipw_tree", outcome="final", treatment=None, covariates=None, stages=STAGES
    ),
    "spellings": lambda: _every_label_counts(_spelled()),
    "spellings in bars": lambda: _barred_by_labels(rule("spellings")),
    "every predictor": lambda: _every_predictor(rule("logit with limits")),
    "mean time": lambda: _fit(300, **SURVIVAL),
    "survival": lambda: _fit(300, **SURVIVAL, measure="survival"),
    "programs in schools": lambda: _fit(
        300,
        method="q",
        treatment=["arm", "then"],
        cluster="school",
        weight="weight",
        min_benefit=0.2,
    ),
    "no overlap": _without_overlap,
    "short tree": lambda: rule("auto").short_tree(),
    **{method: partial(_by_method, method) for method in METHODS},
}


@cache
def rule(name):
    return RULES[name]()


def people(rule, rows=120):
    """New cases, with blanks, unseen levels, other spellings and values on every threshold."""
    rng, table = (
        np.random.default_rng(1),
        cases(rows, seed=1).astype({"dose": float, "flag": float}),
    )
    odd = {
        AGE: [np.nan, 40, 45, -3, 1e4],
        SITE: [None, "elsewhere", " émile's \\ WARD ", "7"],
        "seen": [None, "1970-09-06", "1901-01-01"],
        "smoker": [None, "yes", "TRUE", "former", "unknown"],
        "dose": [np.nan, 999, 2.5],
        "flag": [np.nan],
        "gene": [None, " Aa", "aA"],
        "town": ["LEÓN", "Léon", "leon"],
        "ward": [np.nan, 25],
        "aid": ["", "No aid", "bursary"],
    }
    stage = rule.stages[-1]
    if (tree := stage.model.tree) is not None:
        for node in np.flatnonzero((tree.feature >= 0) & (tree.level_set < 0)):
            column, cut = stage.encoder.inputs[tree.feature[node]], tree.threshold[node]
            if abs(cut) < 1e300 and column.kind == "date":
                odd[column.name] += [column.show(cut), column.show(cut + 1)]
            elif abs(cut) < 1e300:
                odd.setdefault(column.name, []).extend([cut, np.nextafter(cut, np.inf)])
    for name, values in odd.items():
        for row in np.flatnonzero(rng.random(rows) < 0.4):
            table.loc[row, name] = values[rng.integers(len(values))]
    return table


def as_module(source):
    names = {}
    exec(source, names)
    return names
