"""Studies whose true effects are known, on which methods can be compared."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats
from otr_core.basics.spec import Spec
from otr_core.tables.simulated import Rng
from otr_core.tables.source import Source
from otr_core.tables.treatment import read_arms

TEST_ROWS = 1000
TRUTH = {"untreated": "mean_untreated", "treated": "mean_treated"}


class KnownStudy(NamedTuple):
    name: str
    table: pd.DataFrame
    spec: Spec  # with a `group`
    # Each arm's column of true mean outcomes. One arm may be left out: the columns of the others
    # then hold their effects over it.
    truth: dict[str, str]
    dataset: str | None = None  # the column that tells replications apart; else random splits
    test: str | None = None  # the yes/no column that marks test rows; else a random quarter


def arms_of(table: pd.DataFrame, spec: Spec) -> tuple[str, ...]:
    """The arms for which the truth must be known."""
    return read_arms(Source.of(table, spec), spec.decisions[0].treatments).labels


class Simulation(NamedTuple):
    title: str
    description: str
    draw: Callable[[Rng, int], pd.DataFrame]
    rows: int  # for training
    covariates: tuple[str, ...]

    @property
    def spec(self) -> Spec:
        return Spec.build(
            treatment="arm",
            outcome="outcome",
            better="higher",
            covariates=self.covariates,
            reference="untreated",
            group="group",
        )

    def study(self, datasets: int, seed: int = 0) -> KnownStudy:
        test = np.arange(self.rows + TEST_ROWS) >= self.rows
        tables = [
            self.draw(Rng([seed % 2**32, number]), len(test)).assign(dataset=number, test=test)
            for number in range(1, datasets + 1)
        ]
        table = pd.concat(tables, ignore_index=True)
        return KnownStudy(self.title, table, self.spec, TRUTH, "dataset", "test")


def gaussian_process(rng: Rng, people: int) -> pd.DataFrame:
    """The larger group's means are two RBF draws; the smaller's mix those with rougher ones."""
    x, smaller = rng.uniform(-2, 2, people), np.arange(people) % 4 == 0
    grid = np.linspace(-2, 2, 200)
    distance = np.abs(grid[:, None] - grid)

    def two_draws(covariance: Floats) -> Floats:
        root = np.linalg.cholesky(covariance + 1e-8 * np.eye(len(grid)))
        return np.column_stack([np.interp(x, grid, root @ rng.normal(size=200)) for _ in TRUTH])

    smooth = two_draws(np.exp(-(distance**2) / 2))
    scaled = 3**0.5 * distance / 0.5
    rough = two_draws((1 + scaled) * np.exp(-scaled))  # Matérn 3/2
    means = np.where(smaller[:, None], (smooth + rough) / 2**0.5, smooth)
    return _observed(rng, {"x": x}, smaller, means, noise=0.3)


def neglected_minority(rng: Rng, people: int) -> pd.DataFrame:
    """Benefit follows a hidden need. A test measures it roughly, in everyone. A score measures it
    well in nine people out of ten, and backwards in the rest."""
    need, age = rng.normal(size=(2, people))
    smaller = rng.uniform(size=people) < 0.1
    columns = {
        "test_result": rng.normal(need, 1.0),
        "score": rng.normal(np.where(smaller, -need, need), 0.2),
        "age": 50 + 10 * age,
    }
    return _observed(rng, columns, smaller, age[:, None] / 2 + np.c_[-need, need], noise=0.5)


def _observed(
    rng: Rng, columns: dict[str, Floats], smaller: np.ndarray, means: Floats, noise: float
) -> pd.DataFrame:
    arm = rng.randint(2, size=len(means))
    table = pd.DataFrame(columns).assign(
        group=np.where(smaller, "smaller", "larger"),
        arm=np.array(list(TRUTH))[arm],
        outcome=rng.normal(means[np.arange(len(arm)), arm], noise),
    )
    return table.assign(**dict(zip(TRUTH.values(), means.T, strict=True)))


SIMULATIONS = {
    "toy": Simulation(
        "Two-group toy study (simulated)",
        "159 people and one measurement. A quarter belong to a group whose benefit follows a "
        "rougher curve. The curves are Gaussian-process draws, new in each data set.",
        gaussian_process,
        159,
        ("x", "group"),
    ),
    "minority": Simulation(
        "Neglected minority (simulated)",
        "2,000 people. A score predicts benefit well for nine in ten, and backwards for the rest. "
        "The rule is not told who is in which group.",
        neglected_minority,
        2000,
        ("test_result", "score", "age"),
    ),
}
