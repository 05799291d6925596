"""A dense network that predicts with NumPy alone."""

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats
from otr_core.rules.basis import Basis
from otr_core.rules.checks import require
from otr_core.rules.linear import Link, through


class Network(Struct, frozen=True, eq=False, tag="network"):
    """Dense layers on a basis, with ReLU between them."""

    basis: Basis
    weights: tuple[Floats, ...]  # each (inputs, outputs)
    biases: tuple[Floats, ...]
    link: Link = "identity"

    @property
    def width(self) -> int:
        """Numbers held per row while predicting."""
        return max(self.basis.width, *(bias.size for bias in self.biases))

    def predict(self, x: Floats) -> Floats:
        signal = self.basis.expand(x)
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            signal = np.maximum(signal @ weight + bias, 0)
        return through(self.link, signal @ self.weights[-1] + self.biases[-1])

    def check(self, inputs: int) -> int:
        """Raise ValueError unless predicting is safe; return the number of outputs."""
        self.basis.check(inputs)
        require(0 < len(self.weights) == len(self.biases), "a network lacks layers")
        size = self.basis.width
        for weight, bias in zip(self.weights, self.biases, strict=True):
            require(bias.ndim == 1 and weight.shape == (size, bias.size), "layers do not connect")
            size = bias.size
        return size
