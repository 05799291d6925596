"""What the neural methods promise beyond the contract that all methods share."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

import otr_core
from otr_core.basics.errors import Cancelled
from otr_core.basics.run import Run
from otr_core.engines.losses import RLoss
from otr_core.engines.networks import descent
from otr_core.engines.networks.batches import Sampler
from otr_core.engines.networks.kernel_ridge import effect_network
from otr_core.engines.networks.shape import Shape, initial, saved_layers
from otr_core.experiments.known_effects import SIMULATIONS
from otr_core.learners import networks
from otr_core.rules.basis import Basis, Term
from otr_core.rules.network import Layer, Network, Router
from otr_core.tables.simulated import Rng
from tests.studies import fit, trial

SMALL = {"width": 32, "folds": 1}


def small_fit(table, options=(), **settings):
    settings = {"method": "tarnet", "evaluate": False} | settings
    return fit(table, options=SMALL | dict(options), **settings)


def plain_basis(x):
    return Basis.standardized(x, [(column, Term.VALUE, 0.0) for column in range(x.shape[1])])


@pytest.mark.parametrize("role", ["input", "head", "network"])
@pytest.mark.parametrize("ntk", [False, True])
def test_the_saved_network_is_the_sum_of_the_trained_arrays(role, ntk):
    import jax

    rng = np.random.default_rng(0)
    shape = Shape(role, arms=3, groups=2, inputs=2, width=16, targeted=False, ntk=ntk)
    trained = jax.tree.map(lambda a: rng.normal(0, 0.4, a.shape), initial(shape, rng))
    x = rng.normal(size=(20, 2))
    basis, router = plain_basis(x), Router(0, np.zeros(1), 0)
    network = Network(basis, *saved_layers(shape, trained, 2, 5.0, 2.0), router)
    assert network.check(2) == 3
    for group, arm in np.ndindex(2, 3):
        signal, rows = basis.expand(x), (x[:, 0] > 0) == group
        for index, terms in enumerate(trained.layers):
            weight, bias = (sum(a[group % len(a), arm % a.shape[1]] for a in t) for t in terms)
            signal = shape.gain(index) * (signal.clip(0) if index else signal) @ weight + bias
        np.testing.assert_allclose(
            network.predict(x)[rows, arm], 5 + 2 * signal[rows, 0], atol=1e-3
        )


def test_batches_are_unbiased_and_give_each_head_its_own_rows():
    rng = np.random.default_rng(0)
    head, arm = rng.integers(2, size=(2, 300))  # the third arm has no rows
    weight, value = rng.exponential(size=300), rng.normal(1, 1, 300)
    sampler = Sampler(Shape("head", 3, 2, 32, 32, False, False), head, arm, weight)
    draws = [sampler.draw(rng) for _ in range(100)]
    sums = [(counts * value[rows]).sum() / len(rows) for rows, counts in draws]
    assert np.mean(sums) == pytest.approx(weight @ value, rel=0.01)
    rows, counts = draws[0]
    assert not counts[:, :, 2].any()
    for group, given in np.ndindex(2, 2):
        assert {
            *zip(head[rows[:, group, given]].flat, arm[rows[:, group, given]].flat, strict=True)
        } == {(group, given)}


def test_kernel_ridge_recovers_effects_whichever_arm_comes_first():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (3000, 1))
    chances = np.exp(x * [0, 0.5, -0.5])
    chances /= chances.sum(1, keepdims=True)
    given = rng.multinomial(1, chances).astype(float)
    effects = np.c_[0 * x, np.abs(x), 1 - x]
    truth = effects - (chances * effects).sum(1, keepdims=True)
    residual, fold = (given * truth).sum(1) + rng.normal(0, 0.3, 3000), np.arange(3000) % 5

    def fitted(order):
        loss = RLoss(residual, (given - chances)[:, order], np.ones(3000))
        return effect_network(plain_basis(x), x, loss, chances[:, order], fold, Run()).predict(x)

    found, reordered = fitted([0, 1, 2]), fitted([2, 0, 1])
    assert np.sqrt(np.mean((found - truth) ** 2)) < 0.05
    np.testing.assert_allclose(reordered, found[:, [2, 0, 1]], atol=1e-4)


def test_row_counts_share_compiled_code_and_threads_do_not_change_the_rule():
    small_fit(trial(60))
    compiled = descent.descend._cache_size()
    whole = small_fit(trial(200), evaluate=True, folds=3)
    assert descent.descend._cache_size() == compiled
    alone = small_fit(trial(200), folds=3)
    np.testing.assert_array_equal(whole.rule.effects(trial()), alone.rule.effects(trial()))


def test_weights_count():
    table = trial(400, effect=0).assign(w=np.tile([1, 9], 200))
    table["y"] += np.where(table.w > 1, 2, -2) * (table.arm == "b")
    effect = small_fit(table, weight="w").rule.effects(table)["b"].mean()
    assert effect == pytest.approx(1.6, abs=0.6)


def test_dro_lowers_the_neglected_groups_held_out_loss_and_the_audit_flags_it():
    minority = SIMULATIONS["minority"]
    table, settings = minority.draw(Rng(0), 1500), {"covariates": minority.covariates}
    settings |= {"outcome": "outcome", "group": "group", "evaluate": True, "folds": 2}
    plain, robust = (small_fit(table, {"group_dro": dro}, **settings) for dro in (False, True))
    before, after = (
        result.groups.measures.query("measure == 'held_out_error'").estimate.max()
        for result in (plain, robust)
    )
    assert after < 0.85 * before
    assert plain.groups.gaps.query("measure == 'held_out_error'").differs.all()


def test_group_heads_follow_the_group_and_a_stranger_gets_the_largest():
    table = trial(400, effect=0).assign(site=np.tile(["n", "s", "s", "s"], 100))
    table["y"] += np.where(table.site == "n", -3, 3) * (table.arm == "b")
    settings = {"covariates": ["age", "score", "site"], "group": "site"}
    rule = small_fit(table, {"group_heads": True}, **settings).rule
    network = rule.stage(1).model.parts[0].predictor
    assert len(network.heads) == 2
    people = table.head(3).assign(site=["n", "s", "moon"])
    north, south, stranger = network.router.route(rule.stage(1).encoder.encode(people)[0])
    assert north != south == stranger
    assert list(rule.recommend(people).recommended) == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("options", "settings", "cause"),
    [
        ({"group_dro": True}, {}, "needs groups"),
        ({"group_heads": True}, {}, "also a covariate"),
        ({"group_heads": True}, {"group": "age", "rule_covariates": ["score"]}, "also a covariate"),
        ({"folds": 1}, {"method": "rnet"}, "folds"),
        ({"folds": 10, "width": 400}, {}, "the most is"),
    ],
)
def test_refusals_name_their_cause(options, settings, cause):
    with pytest.raises(otr_core.InputError, match=cause):
        small_fit(trial(60), options, **settings)


def test_ten_rows_and_a_constant_outcome_and_no_columns():
    scores = small_fit(trial(60)).scores[0].take(slice(10))
    bare = replace(scores, features=scores.features.select(np.arange(0)), response=np.full(10, 7.0))
    options = networks.NetworkOptions(**SMALL)
    model = networks.outcome_networks("head", bare, options, Run())
    np.testing.assert_allclose(model.predict(np.empty((3, 0))), 7)


def test_a_cancel_lands_during_training():
    scores, reports = small_fit(trial(60)).scores[0], []

    def cancel(*report):
        reports.append(report)
        if len(reports) == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        networks.outcome_networks("head", scores, networks.NetworkOptions(**SMALL), Run(0, cancel))


def test_without_jax_a_saved_rule_advises_and_a_new_one_says_what_to_install(tmp_path):
    rule = small_fit(trial(60)).rule
    rule.save(tmp_path / "net.otr")
    script = """
import sys
sys.modules["jax"] = sys.modules["optax"] = None
import pandas, otr_core
print(otr_core.load_rule(sys.argv[1]).effects(pandas.DataFrame({"age": [70], "score": 0})).b[0])
otr_core.fit(None, treatment="a", outcome="y", better="higher", covariates=[], method="snet")
"""
    command = [sys.executable, "-c", script, tmp_path / "net.otr"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert float(ended.stdout) == pytest.approx(rule.effects(trial(1).assign(age=70, score=0)).b[0])
    assert "InputError: The neural methods need JAX" in ended.stderr


@pytest.mark.parametrize(
    "damage",
    [
        {"heads": ()},
        {"heads": ((),)},
        {"router": Router(0, np.zeros(1), 0)},
        {"router": Router(5, np.zeros(0), 0)},
        {"router": Router(0, np.zeros(0), -1)},
        {"base": (Layer(np.zeros((1, 2, 4)), np.zeros((1, 4))),)},
        {"base": (Layer(np.zeros((3, 1, 4)), np.zeros((1, 4))),)},
        {"base": (Layer(np.zeros((1, 4)), np.zeros(4)),)},
        {"heads": ((Layer(np.zeros((2, 4, 2)), np.zeros((2, 2))),),)},
    ],
)
def test_a_damaged_network_is_refused(damage):
    base = Layer(np.zeros((1, 1, 4)), np.zeros((1, 4)))
    head = Layer(np.zeros((2, 4, 1)), np.zeros((2, 1)))
    sound = Network(plain_basis(np.eye(2)[:, :1]), (base,), ((head,),))
    assert sound.check(1) == 2
    with pytest.raises(ValueError, match=r"network|layer|head"):
        structs.replace(sound, **damage).check(1)
