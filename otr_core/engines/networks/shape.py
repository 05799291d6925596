"""A network's trainable arrays: how they start, and how they become the saved layers."""

from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from otr_core.rules.network import Layer

Singles = NDArray[np.float32]
# How the arm enters: as an input, by a head on a shared base, or by a network of its own.
ArmRole = Literal["input", "head", "network"]

BASE_LAYERS = 2
HEAD_LAYERS = 2
FULL_WIDTH_COPIES = 4  # more copies of a layer are made narrower, to keep the size in bounds
NARROWEST = 8
INPUT_STEP = 32  # inputs are padded to a multiple, so that most tables share compiled code
DECIMALS = 6  # of saved weights: all that single precision knows, and half the file
FIRST_SCALE = 0.2  # a small first layer starts smooth, and takes up only the inputs that matter


class Terms(NamedTuple):
    """A layer in training. Its weight and its bias are each a sum of arrays, whose first two axes
    are (groups or 1, arms or 1). A head is what all heads share plus what is its own, so a head
    with few rows stays near the others."""

    weight: tuple[Singles, ...]  # each (…, inputs, outputs)
    bias: tuple[Singles, ...]  # each (…, 1, outputs)


class Parameters(NamedTuple):
    layers: tuple[Terms, ...]
    propensity: Terms | None  # Dragonnet's: from the base to each arm's log odds
    nudge: Singles | None  # Dragonnet's ε, (arms,)


class Shape(NamedTuple):
    """All that compiled code depends on. The number of rows is no part of it."""

    arm_role: ArmRole
    arms: int
    groups: int  # with a head each
    inputs: int
    width: int  # of the base; heads have half
    targeted: bool  # Dragonnet's propensity head and targeted loss
    ntk: bool

    def copies(self, layer: int) -> tuple[int, int]:
        """For how many groups and arms the layer has weights of their own."""
        in_head = layer >= BASE_LAYERS
        by_arm = self.arm_role == "network" or (in_head and self.arm_role == "head")
        return self.groups if in_head else 1, self.arms if by_arm else 1

    def sizes(self) -> list[int]:
        """Of the input, of each hidden layer and of the output."""
        hidden = []
        for layer in range(BASE_LAYERS + HEAD_LAYERS):
            crowding = max(np.prod(self.copies(layer)) / FULL_WIDTH_COPIES, 1)
            full = self.width if layer < BASE_LAYERS else self.width // 2
            hidden.append(max(int(full / crowding**0.5), NARROWEST))
        return [self.inputs, *hidden, 1]

    def weight_count(self) -> int:
        sizes = self.sizes()
        return sum(
            int(np.prod([*self.copies(n), *sizes[n : n + 2]])) for n in range(len(sizes) - 1)
        )

    def scale(self, layer: int) -> float:
        """The standard deviation of the layer's weights at the start."""
        return 1.0 if self.ntk else self.sizes()[layer] ** -0.5 * (1 if layer else FIRST_SCALE)

    def gain(self, layer: int) -> float:
        """What the layer's weights are multiplied by. The NTK form has N(0, 1) weights."""
        return self.sizes()[layer] ** -0.5 if self.ntk else 1.0


def padded(inputs: int) -> int:
    return max(-(-inputs // INPUT_STEP), 1) * INPUT_STEP


def initial(shape: Shape, rng: np.random.Generator) -> Parameters:
    """All arms and groups start alike and the output at 0: no effect until the data show one."""
    sizes, layers = shape.sizes(), []
    for index, size in enumerate(pairwise(sizes)):
        groups, arms = shape.copies(index)
        common = (1, arms if shape.arm_role == "network" else 1)
        extents = list(dict.fromkeys([common, (1, arms), (groups, arms)]))
        weight = [_zeros(*extent, *size) for extent in extents]
        bias = [_zeros(*extent, 1, size[1]) for extent in extents]
        if size[1] > 1:
            weight[0] += rng.normal(0, shape.scale(index), size)
        if index == 0 and shape.arm_role == "input" and shape.arms > 1:
            bias.append(_zeros(1, shape.arms, 1, size[1]))  # the weights of a one-hot input
        layers.append(Terms(tuple(weight), tuple(bias)))
    if not shape.targeted:
        return Parameters(tuple(layers), None, None)
    odds = Terms((_zeros(1, 1, sizes[BASE_LAYERS], shape.arms),), (_zeros(1, 1, 1, shape.arms),))
    return Parameters(tuple(layers), odds, _zeros(shape.arms))


def saved_layers(
    shape: Shape, parameters: Parameters, inputs: int, level: float, spread: float
) -> tuple[tuple[Layer, ...], tuple[tuple[Layer, ...], ...]]:
    """The base and each group's head, with the output as `level` + `spread` × the network's."""
    layers = []
    for index, terms in enumerate(parameters.layers):
        weight, bias = (np.asarray(sum(arrays), np.float64) for arrays in terms)
        weight, bias = (shape.gain(index) * weight).round(DECIMALS), bias[:, :, 0].round(DECIMALS)
        if index == 0:
            weight = weight[:, :, :inputs]
        if index == len(parameters.layers) - 1:
            weight, bias = spread * weight, level + spread * bias
        layers.append(list(map(Layer, weight, bias)))
    base = tuple(only for (only,) in layers[:BASE_LAYERS])
    return base, tuple(zip(*layers[BASE_LAYERS:], strict=True))


def _zeros(*extent: int) -> Singles:
    return np.zeros(extent, np.float32)
