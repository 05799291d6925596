"""A model that is linear on a basis, seen through a link."""

from typing import Literal

import numpy as np
from msgspec import Struct

from otr_core.basics.arrays import Floats
from otr_core.rules.basis import Basis
from otr_core.rules.checks import require

Link = Literal["identity", "logit"]
NO_TERMS = Basis.standardized(np.zeros((1, 0)), [])


def through(link: Link, index: Floats) -> Floats:
    """The mean that a linear index stands for."""
    return index if link == "identity" else 0.5 + 0.5 * np.tanh(index / 2)


class Linear(Struct, frozen=True, eq=False, tag="linear"):
    basis: Basis
    coefficients: Floats  # (basis width, outputs)
    intercepts: Floats  # (outputs,)
    link: Link = "identity"

    @classmethod
    def constant(cls, values: Floats) -> "Linear":
        return cls(NO_TERMS, np.empty((0, len(values))), values)

    @property
    def width(self) -> int:
        """Numbers held per row while predicting."""
        return self.basis.width

    def predict(self, x: Floats) -> Floats:
        return through(self.link, self.basis.expand(x) @ self.coefficients + self.intercepts)

    def mixed(self, matrix: Floats) -> "Linear":
        """With the index multiplied by `matrix` (outputs, new outputs)."""
        return Linear(self.basis, self.coefficients @ matrix, self.intercepts @ matrix, self.link)

    def check(self, inputs: int) -> int:
        """Raise ValueError unless predicting is safe; return the number of outputs."""
        self.basis.check(inputs)
        require(self.intercepts.ndim == 1, "intercepts are not a list")
        shape = (self.basis.width, self.intercepts.size)
        require(self.coefficients.shape == shape, "coefficients do not match their basis")
        return self.intercepts.size
