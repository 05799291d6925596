"""The loss, and compiled Adam steps on it."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from otr_core.engines.networks.batches import Batches
from otr_core.engines.networks.shape import BASE_LAYERS, Parameters, Shape, Terms

DRO_STEP = 0.01
LEAST_PROPENSITY = 0.05  # of an even share; bounds Dragonnet's 1/g

ADAM = optax.scale_by_adam()


class Settings(NamedTuple):
    """Numbers that may change without compiling again."""

    rate: float
    penalty: float
    logit: bool
    level: float  # with `logit`, the prediction is expit(level + output / spread) / spread
    spread: float


class State(NamedTuple):
    parameters: Parameters
    moments: Any
    log_shares: Any  # (groups,) DRO's weights; −∞ for a group that is absent


def start(parameters: Parameters, log_shares: np.ndarray) -> State:
    # Built by NumPy, since JAX would compile a program for the zeros of each shape.
    outline = jax.eval_shape(ADAM.init, parameters)
    moments = jax.tree.map(lambda array: np.zeros(array.shape, array.dtype), outline)
    state = State(parameters, moments, log_shares.astype(np.float32))
    return jax.device_put(state, jax.devices("cpu")[0])


def blend(average: Parameters, latest: Parameters, share: float) -> Parameters:
    """A step of the running average of the weights, as NumPy arrays."""
    return jax.tree.map(lambda old, new: old + share * (np.asarray(new) - old), average, latest)


@partial(jax.jit, static_argnums=0, donate_argnums=2)
def descend(shape: Shape, settings: Settings, state: State, batches: Batches) -> State:
    def step(state: State, batch: Batches) -> tuple[State, None]:
        slopes, log_shares = jax.grad(_loss, has_aux=True)(
            state.parameters, state.log_shares, shape, settings, batch
        )
        direction, moments = ADAM.update(slopes, state.moments)
        moved = jax.tree.map(lambda p, d: p - settings.rate * d, state.parameters, direction)
        return State(moved, moments, log_shares), None

    return jax.lax.scan(step, state, batches)[0]


def _loss(
    parameters: Parameters, log_shares: jax.Array, shape: Shape, settings: Settings, batch: Batches
) -> tuple[jax.Array, jax.Array]:
    """Σ share × the group's loss, after DRO's update of the shares. One group is plain training."""
    signals = [jnp.asarray(batch.inputs)]
    for index, terms in enumerate(parameters.layers):
        signal = jax.nn.relu(signals[-1]) if index else signals[-1]
        signals.append(_dense(terms, shape.gain(index) * signal if shape.ntk else signal))
    output = signals[-1][..., 0]
    # Squared error for probabilities too: log loss has no minimum once a response leaves [0, 1].
    chance = jax.nn.sigmoid(settings.level + output / settings.spread) / settings.spread
    residual = jnp.asarray(batch.target) - jnp.where(settings.logit, chance, output)
    loss = residual**2

    member = batch.group[..., None] == jnp.arange(len(log_shares))
    by_group = ((batch.weight * loss)[..., None] * member).sum((0, 1, 2))
    log_shares = jax.nn.log_softmax(log_shares + DRO_STEP * jax.lax.stop_gradient(by_group))
    if shape.targeted:
        base = shape.gain(BASE_LAYERS) * jax.nn.relu(signals[BASE_LAYERS])
        loss += _targeted_loss(parameters, base, residual)
    total = (jnp.exp(log_shares)[batch.group] * batch.weight * loss).sum()
    for index, terms in enumerate(parameters.layers):
        squares = sum((weight**2).sum() for weight in terms.weight)
        total += settings.penalty * shape.gain(index) ** 2 * squares
    return total, log_shares


def _targeted_loss(parameters: Parameters, base: jax.Array, residual: jax.Array) -> jax.Array:
    """Cross-entropy of the arm + (residual − ε_A / g_A)², with Σ ε = 0. With two arms that is
    ε (A/g − (1−A)/(1−g)); with more it targets every contrast, and favours no arm."""
    assert parameters.propensity is not None and parameters.nudge is not None
    arms = len(parameters.nudge)
    log_propensities = jax.nn.log_softmax(_dense(parameters.propensity, base))
    own = (log_propensities * jnp.eye(arms)[:, None]).sum(-1)
    nudge = (parameters.nudge - parameters.nudge.mean())[:, None]
    return (residual - nudge / (jnp.exp(own) + LEAST_PROPENSITY / arms)) ** 2 - own


def _dense(terms: Terms, signal: jax.Array) -> jax.Array:
    """(groups, arms, rows, inputs) → (groups, arms, rows, outputs)"""
    weight, bias = (sum(arrays[1:], jnp.asarray(arrays[0])) for arrays in terms)
    groups, arms, *size = weight.shape
    # Naming only the axes that the weight has makes a shared layer one large product.
    axes = "".join(axis for axis, count in (("g", groups), ("a", arms)) if count > 1)
    weight = weight.reshape(*(count for count in (groups, arms) if count > 1), *size)
    return jnp.einsum(f"gari,{axes}io->garo", signal, weight) + bias
