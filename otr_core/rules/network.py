"""A dense network that predicts with NumPy alone."""

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats, Ints
from otr_core.rules.basis import Basis
from otr_core.rules.checks import require
from otr_core.rules.linear import Link, through


class Layer(Struct, frozen=True, eq=False):
    """The first axis of each array holds a copy per arm, or one copy that all arms share."""

    weight: Floats  # (copies, inputs, outputs)
    bias: Floats  # (copies, outputs)

    def apply(self, signal: Floats) -> Floats:
        return signal @ self.weight + self.bias[:, None]


class Router(Struct, frozen=True, eq=False):
    """Picks a person's head from one covariate: head h serves values up to `cuts[h]`."""

    column: int
    cuts: Floats
    blank: int  # the head for a blank, or for a level that training never saw

    @property
    def heads(self) -> int:
        return max(len(self.cuts), self.blank) + 1

    def route(self, x: Floats) -> Ints:
        values = x[:, self.column]
        return np.where(np.isnan(values), self.blank, np.searchsorted(self.cuts, values))


class Network(Struct, frozen=True, eq=False, tag="network"):
    """The base's layers, then those of one head, with ReLU after all but the last."""

    basis: Basis
    base: tuple[Layer, ...]
    heads: tuple[tuple[Layer, ...], ...]  # one, unless there is a router
    router: Router | None = None
    link: Link = "identity"

    @property
    def layers(self) -> list[Layer]:
        return [*self.base, *(layer for head in self.heads for layer in head)]

    @property
    def outputs(self) -> int:
        return max(len(array) for layer in self.layers for array in (layer.weight, layer.bias))

    @property
    def width(self) -> int:
        """Numbers held per row while predicting."""
        return max(self.basis.width, self.outputs * max(a.bias.shape[1] for a in self.layers))

    def predict(self, x: Floats) -> Floats:
        shared = _hidden(self.base, self.basis.expand(x)[None])
        index = np.empty((self.outputs, len(x)))
        route = None if self.router is None else self.router.route(x)
        for number, head in enumerate(self.heads):
            rows = slice(None) if route is None else route == number
            index[:, rows] = head[-1].apply(_hidden(head[:-1], shared[:, rows]))[..., 0]
        return through(self.link, index.T)

    def check(self, inputs: int) -> int:
        """Raise ValueError unless predicting is safe; return the number of outputs."""
        self.basis.check(inputs)
        require(len(self.base) <= 100, "a network is too deep")
        if (router := self.router) is not None:
            require(0 <= router.column < inputs, "a network reads a missing column")
            ordered = router.cuts.ndim == 1 and (np.diff(router.cuts) > 0).all()
            require(ordered and router.blank >= 0, "a network's groups are out of order")
        needed = 1 if router is None else router.heads
        require(len(self.heads) == needed and all(self.heads), "a network lacks a head")
        copies = {1, self.outputs}
        for head in self.heads:
            size = self.basis.width
            for layer in (*self.base, *head):
                weight, bias = layer.weight.shape, layer.bias.shape
                require(len(bias) == 2 and weight[1:] == (size, bias[1]), "layers do not connect")
                require({weight[0], bias[0]} <= copies, "a layer lacks an arm")
                size = bias[1]
            require(size == 1, "a head does not end in one number")
        return self.outputs


def _hidden(layers: tuple[Layer, ...], signal: Floats) -> Floats:
    for layer in layers:
        signal = np.maximum(layer.apply(signal), 0)
    return signal
