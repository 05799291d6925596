"""What every learner returns: a weighted sum of plain parts, with no training rows."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from otr_core.basics.arrays import Floats, Ints
from otr_core.findings import Note
from otr_core.rules.checks import require
from otr_core.rules.linear import Linear
from otr_core.rules.network import Layer, Network
from otr_core.rules.products import Products
from otr_core.rules.trees import Trees

Predictor = Linear | Products | Trees | Network

# Rows go through a part in blocks of about this many numbers, which stay in the processor's cache.
BLOCK_NUMBERS = 2**17


class Part(Struct, frozen=True, eq=False):
    predictor: Predictor  # an output per arm, or one output that all arms share
    weight: float = 1.0
    name: str = ""  # how an ensemble describes this member to the user


class Lead(Struct, frozen=True, eq=False):
    """Holds every other arm's response at least its margin below that of `arm`."""

    arm: int
    margins: Floats  # (arms,)

    def applied(self, responses: Floats) -> Floats:
        return np.minimum(responses, responses[:, [self.arm]] - self.margins)


class Model(Struct, frozen=True, eq=False):
    """The expected response under each arm, in outcome units, larger being better."""

    arms: int
    parts: tuple[Part, ...]
    notes: tuple[Note, ...] = ()  # what the learner has to say, such as "exact on a grid"
    lead: Lead | None = None  # where one arm is taken to be best for all

    @classmethod
    def of(cls, arms: int, predictors: Iterable[Predictor]) -> "Model":
        """Their plain sum."""
        return cls(arms, tuple(map(Part, predictors)))

    @property
    def tree(self) -> Trees | None:
        """The model as one readable tree, if it is one."""
        only = self._only()
        return only if isinstance(only, Trees) and only.counts.size else None

    @property
    def linear(self) -> Linear | None:
        """The model as one linear predictor per arm, if it is that."""
        only = self._only()
        return only if isinstance(only, Linear) and only.intercepts.size == self.arms else None

    @property
    def is_formula(self) -> bool:
        """Whether it can be written out: one readable tree, or a sum of linear parts."""
        return self.tree is not None or all(isinstance(p.predictor, Linear) for p in self.parts)

    def _only(self) -> Predictor | None:
        alone = len(self.parts) == 1 and self.parts[0].weight == 1
        return self.parts[0].predictor if alone else None

    def predict(self, x: Floats) -> Floats:
        """(rows, arms) from coded covariates (rows, columns)."""
        total = np.zeros((len(x), self.arms))
        for part in self.parts:
            step = max(BLOCK_NUMBERS // max(part.predictor.width, 1), 64)
            for start in range(0, len(x), step):
                rows = slice(start, start + step)
                total[rows] += part.weight * part.predictor.predict(x[rows])
        return total if self.lead is None else self.lead.applied(total)

    def with_arms(self, order: Ints) -> "Model":
        """The same, with arm `order[i]` in place i."""
        parts = (replace(p, predictor=_with_arms(p.predictor, order)) for p in self.parts)
        return replace(self, parts=tuple(parts))

    def check(self, inputs: int) -> None:
        if self.lead is not None:
            fits = 0 <= self.lead.arm < self.arms and self.lead.margins.shape == (self.arms,)
            require(fits and self.tree is None, "the leading arm does not suit the model")
        for part in self.parts:
            require(part.predictor.check(inputs) in (1, self.arms), "a model lacks an arm")


def _with_arms(predictor: Predictor, order: Ints) -> Predictor:
    def moved(array: np.ndarray, axis: int = -1) -> np.ndarray:
        return array.take(order, axis) if array.shape[axis] == len(order) else array

    def layers(stack: tuple[Layer, ...]) -> tuple[Layer, ...]:
        return tuple(Layer(moved(layer.weight, 0), moved(layer.bias, 0)) for layer in stack)

    if isinstance(predictor, Trees):
        return replace(predictor, values=moved(predictor.values), counts=moved(predictor.counts))
    if isinstance(predictor, Network):
        heads = tuple(map(layers, predictor.heads))
        return replace(predictor, base=layers(predictor.base), heads=heads)
    coefficients, intercepts = moved(predictor.coefficients), moved(predictor.intercepts)
    return replace(predictor, coefficients=coefficients, intercepts=intercepts)
