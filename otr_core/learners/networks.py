"""The five neural methods. They differ in how the arm enters, and share one trainer."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.rounding import roundest_between
from otr_core.basics.run import Run
from otr_core.engines.networks.kernel_ridge import effect_network
from otr_core.engines.networks.shape import ArmRole, Shape, padded
from otr_core.engines.networks.trainer import Task, train
from otr_core.learners.method import Method, Options
from otr_core.learners.worst_group import training_groups
from otr_core.rules.basis import Basis
from otr_core.rules.model import Model, Part
from otr_core.rules.network import Router
from otr_core.scoring.scores import Sample, Scores

FOLDS = 4
VALIDATION_FOLDS = 5  # a lone network is checked on one of so many
FEWEST_TO_BALANCE = 20  # a smaller arm gets the weight per row of one this size
MOST_WEIGHTS = 3_000_000  # about half of what a rule file holds
FOLDS_TITLE = "Cross-fitting folds"


class NetworkOptions(Options, frozen=True):
    group_heads: Annotated[
        bool,
        Meta(
            title="A head per group",
            description="Gives each audit group last layers of its own. The rule must be allowed "
            "to use the group column.",
        ),
    ] = False
    folds: Annotated[
        int,
        Meta(
            ge=1,
            le=10,
            title=FOLDS_TITLE,
            description="One network is trained for each fold, on the others; the rule averages "
            "them. More is steadier, and slower.",
        ),
    ] = FOLDS
    width: Annotated[
        int,
        Meta(
            ge=16,
            le=400,
            title="Width",
            description="Units in each of the first two layers. The last two have half as many.",
        ),
    ] = 200
    penalty: Annotated[
        float,
        Meta(ge=0, le=1000, title="Smoothing", description="The L2 penalty; 1 is the usual."),
    ] = 1.0
    parameterization: Annotated[
        Literal["standard", "ntk"],
        Meta(
            title="Parameterization",
            description="NTK draws weights from N(0, 1) and scales each layer by 1/√width.",
        ),
    ] = "standard"


class CrossFittedOptions(NetworkOptions, frozen=True):
    folds: Annotated[
        int,
        Meta(
            ge=2,
            le=10,
            title=FOLDS_TITLE,
            description="Each fold's outcomes are predicted by a network trained on the others.",
        ),
    ] = FOLDS


def outcome_networks(
    role: ArmRole, sample: Sample, options: NetworkOptions, run: Run, targeted: bool = False
) -> Model:
    """The mean of one network per fold, each trained on the other folds and stopped on its own."""
    task = _task(sample, options, role, targeted)
    if role != "input" and not targeted:  # each arm counts alike
        totals = np.bincount(sample.arm, task.weight).clip(FEWEST_TO_BALANCE)
        task = replace(task, weight=task.weight / totals[sample.arm])
    count = options.folds if options.folds > 1 else VALIDATION_FOLDS
    fold = _folds(sample, task, count, run.rng("network folds"))
    members, parts = np.unique(fold)[: options.folds], []
    for number in members:
        rows, checked = _split(np.arange(len(fold)), fold == number)
        part = run.part(number / len(members), (number + 1) / len(members))
        network = train(task, rows, checked, run.rng(f"network {number}"), part).network
        parts.append(Part(network, 1 / len(members)))
    return Model(sample.arms, tuple(parts))


def r_network(scores: Scores, options: CrossFittedOptions, run: Run) -> Model:
    """Networks for E[Y|X], cross-fitted, then kernel ridge for the effects on the R-loss.

    With DRO, the effects are fitted with the group weights at which those networks ended.
    """
    blind = replace(scores, arm=0 * scores.arm, programs=scores.programs[:1])
    task, x = _task(blind, options, "input", False), scores.features.values
    fold = _folds(scores, task, options.folds, run.rng("network folds"))
    members, parts = np.unique(fold), []
    expected, emphasis = np.empty(len(x)), np.zeros(len(x))
    for number in members:
        held, rng = fold == number, run.rng(f"network {number}")
        others = np.flatnonzero(~held)
        # The held fold must not choose the checkpoint either.
        inner = scores.units.take(others).folds(VALIDATION_FOLDS, rng, task.group[others])
        part = run.part(0.8 * number / len(members), 0.8 * (number + 1) / len(members))
        network, shares = train(task, *_split(others, inner == 0), rng, part)
        expected[held] = Model(1, (Part(network),)).predict(x[held])[:, 0]
        emphasis += shares[task.group]
        parts.append(Part(network, 1 / len(members)))
    weight = task.weight * emphasis / np.bincount(task.group, task.weight)[task.group]
    loss = replace(
        scores.r_loss(), target=scores.response - expected, weight=weight / weight.mean()
    )
    effects = effect_network(
        task.basis, x, loss, scores.propensities, scores.fold, run.part(0.8, 1)
    )
    return Model(scores.arms, (*parts, Part(effects)))


def _task(sample: Sample, options: NetworkOptions, role: ArmRole, targeted: bool) -> Task:
    basis, router = Basis.linear(sample.features), _router(sample) if options.group_heads else None
    heads, ntk = 1 if router is None else router.heads, options.parameterization == "ntk"
    if role == "input" and not basis.width:
        role = "head"  # with no other input every unit starts at exactly 0, and never learns
    shape = Shape(role, sample.arms, heads, padded(basis.width), options.width, targeted, ntk)
    if (weights := shape.weight_count() * options.folds) > MOST_WEIGHTS:
        raise InputError(
            f"These networks would have {weights:,} weights; the most is {MOST_WEIGHTS:,}. Use "
            "fewer covariates, fewer `folds` or a smaller `width`."
        )
    return Task(
        shape=shape,
        basis=basis,
        router=router,
        x=sample.features.values,
        arm=sample.arm,
        response=sample.response,
        weight=sample.units.weight,
        group=training_groups(sample) if options.group_dro else np.zeros_like(sample.arm),
        link="logit" if sample.is_probability else "identity",
        penalty=options.penalty,
    )


def _router(sample: Sample) -> Router:
    """A head for each group. Groups are stretches of their column's coded values."""
    if sample.group is None or sample.group_column is None:
        raise InputError(
            "`group_heads` needs each person's group when advising: choose a `group` column that "
            "is also a covariate which the rule may use."
        )
    values: Floats = sample.features.values[:, sample.group_column]
    known = ~np.isnan(values)
    stretches = [values[known & (sample.group == code)] for code in np.unique(sample.group[known])]
    stretches.sort(key=np.min)  # groups and levels are numbered in different orders
    pairs = pairwise(stretches)
    cuts = np.array([roundest_between(lower.max(), upper.min()) for lower, upper in pairs])
    blank = int(np.argmax([*map(len, stretches)])) if known.all() else len(stretches)
    return Router(sample.group_column, cuts, blank)


def _folds(sample: Sample, task: Task, count: int, rng: np.random.Generator) -> Ints:
    return sample.units.folds(count, rng, task.group * sample.arms + sample.arm)


def _split(rows: Ints, checked: np.ndarray) -> tuple[Ints, Ints]:
    """Training and validation rows. A lone cluster has to serve as both."""
    return (rows, rows) if checked.all() else (rows[~checked], rows[checked])


def _without_jax() -> str | None:
    if find_spec("jax") and find_spec("optax"):
        return None
    return (
        "The neural methods need JAX, which is not installed. Add the `neural` extra with "
        'pip install ".[neural]" in the OTR Advisor folder, then start again.'
    )


_neural = partial(Method, options=NetworkOptions, own_dro=True, unavailable=_without_jax)

NETWORKS = (
    _neural(
        "snet",
        "Neural network, one for all (SNet)",
        "One network predicts the outcome, with the treatment as one of its inputs.",
        partial(outcome_networks, "input"),
    ),
    _neural(
        "tnet",
        "Neural network per treatment (TNet)",
        "Each treatment gets a network of its own, learned from the people who had it.",
        partial(outcome_networks, "network"),
    ),
    _neural(
        "rnet",
        "Neural network on residuals (RNet)",
        "A network accounts for each person's outlook; a smooth model of what is left gives the "
        "benefit.",
        r_network,
        options=CrossFittedOptions,
    ),
    _neural(
        "tarnet",
        "Neural network with shared base (TARNet)",
        "All treatments share the first layers of a network, and each has last layers of its own.",
        partial(outcome_networks, "head"),
    ),
    _neural(
        "dragonnet",
        "Neural network that models choice (Dragonnet)",
        "As TARNet, and also learns who tended to get which treatment.",
        partial(outcome_networks, "head", targeted=True),
    ),
)
