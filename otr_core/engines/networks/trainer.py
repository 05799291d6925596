"""The one trainer: Adam with L2, a running average of the weights, early stopping, group DRO."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.networks.batches import STEPS, Batches, Sampler
from otr_core.engines.networks.shape import Shape, Singles, initial, saved_layers
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Link
from otr_core.rules.network import Network, Router

RATE = 0.001
PRIOR = 12.0  # the L2 penalty, times the number of rows, where the response is all noise
SPARE_ROWS = 500  # added to that number, or a small table would leave the network flat
AVERAGING = 0.4  # how far the running average moves to the latest weights between two checks
PATIENCE = 8  # checks without progress
PROGRESS = 0.998  # a loss must fall below this share of the best so far
LEAST_BUDGET = 1500  # steps, to which each row adds one
MOST_STEPS = 20_000
ROWS_PER_CALL = 300  # more rows take longer to overfit, and are checked less often
MOST_CHECKED = 10_000  # validation rows
GROUP_STEP = 8  # DRO's groups are padded to a multiple, for the sake of compiled code


@dataclass(frozen=True, eq=False)
class Task:
    """Predict `response` from `x` and `arm`, as well as can be for the worst of the groups."""

    shape: Shape
    basis: Basis
    router: Router | None
    x: Floats
    arm: Ints
    response: Floats
    weight: Floats
    group: Ints  # all 0 without DRO
    link: Link
    penalty: float  # a multiple of the usual


class Trained(NamedTuple):
    network: Network
    emphasis: Floats  # DRO's share for each group at the kept checkpoint


def train(task: Task, rows: Ints, checked: Ints, rng: np.random.Generator, run: Run) -> Trained:
    """Learn from `rows`, and keep the checkpoint with the best worst-group loss on `checked`."""
    from otr_core.engines.networks import descent  # JAX is optional, and slow to import

    shape, bounded = task.shape, task.link == "logit"
    weight, response = task.weight[rows], task.response[rows]
    mean = float(np.average(response, weights=weight))
    spread = float(np.sqrt(np.average((response - mean) ** 2, weights=weight)))
    unit = spread or 1.0
    # Rounded, so that a response in any unit, and from any origin, gives the very same steps.
    target = ((response - mean * (not bounded)) / unit).round(4).astype(np.float32)
    log_odds = float(logit(np.clip(mean, 1e-6, 1 - 1e-6))) if bounded else 0.0
    output = (log_odds, 1 / unit) if bounded else (mean, spread)

    group = task.group[rows].astype(np.int32)
    totals = np.bincount(group, weight, (task.group.max() // GROUP_STEP + 1) * GROUP_STEP)
    head = np.zeros(len(rows), np.int64) if task.router is None else task.router.route(task.x)[rows]
    sampler = Sampler(shape, head, task.arm[rows], weight / totals[group])

    rate = RATE * (shape.width**0.5 if shape.ntk else 1)
    separate = shape.arms if shape.arm_role == "network" else 1  # each has that share of the loss
    penalty = task.penalty * PRIOR / (len(rows) + SPARE_ROWS) / separate
    average = initial(shape, rng)
    state = descent.start(average, np.where(totals > 0, 0, -np.inf))
    checked = _at_most(checked, task.group, rng)
    calls = int(np.clip(len(rows) // ROWS_PER_CALL, 2, 50))  # between two checks
    checks = min(LEAST_BUDGET + len(rows), MOST_STEPS) // (calls * STEPS)
    best, waited = np.inf, 0
    for check in range(checks):
        # As under a normal prior, the penalty is in proportion to the noise that is left.
        noise = round(min(best / unit**2, 1.0), 3)
        settings = descent.Settings(rate, penalty * noise, bounded, log_odds, unit)
        for call in range(check * calls, (check + 1) * calls):
            run.report(check / checks)
            drawn, counts = sampler.draw(rng)
            batches = Batches(_inputs(task, rows[drawn]), target[drawn], counts, group[drawn])
            state = descent.descend(shape, settings, state, batches)
            share = max(AVERAGING / calls, 1 / (call + 1))
            average = descent.blend(average, state.parameters, share)
        layers = saved_layers(shape, average, task.basis.width, *output)
        network = Network(task.basis, *layers, task.router, task.link)
        loss, waited = _worst_loss(task, network, checked), waited + 1
        if loss < PROGRESS * best or not check:
            best, waited = loss, 0
            kept = Trained(network, softmax(np.array(state.log_shares, np.float64)))
        if waited >= PATIENCE:
            break
    return kept


def _inputs(task: Task, rows: Ints) -> Singles:
    """Expanded batch by batch, so that a large table is never copied."""
    inputs = np.zeros((rows.size, task.shape.inputs), np.float32)
    inputs[:, : task.basis.width] = task.basis.expand(task.x[rows.ravel()])
    return inputs.reshape(*rows.shape, -1)


def _at_most(rows: Ints, group: Ints, rng: np.random.Generator) -> Ints:
    """An even allowance of the rows for each group, so that a small one keeps all of its own."""
    rows, groups = rng.permutation(rows), np.unique(group[rows])
    return np.concatenate([rows[group[rows] == g][: MOST_CHECKED // len(groups)] for g in groups])


def _worst_loss(task: Task, network: Network, rows: Ints) -> float:
    predicted = network.predict(task.x[rows])[np.arange(len(rows)), task.arm[rows]]
    weight, group = task.weight[rows], task.group[rows]
    totals = np.bincount(group, weight)
    losses = np.bincount(group, weight * (task.response[rows] - predicted) ** 2)
    return float((losses[totals > 0] / totals[totals > 0]).max())
