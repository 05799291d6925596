"""Learns the constants of `otr_core/learners/dense/prior.py`: `python -m benchmarks.priors`

Each constant in turn is doubled or halved while that clearly lowers the error of the predicted
effects. The studies are the TRAINING surfaces, also with their measured columns in other roles, and
the twelve scenarios on seeds that no report uses. The eight surfaces and the held-out ones take no
part.
"""

from typing import NamedTuple

import numpy as np

from benchmarks import measured_surfaces, regret, scenarios
from otr_core.basics.run import Run
from otr_core.basics.spec import Spec
from otr_core.learners import auto
from otr_core.learners.dense.effects import Claims, fit_dense
from otr_core.learners.dense.prior import LEARNED, Prior
from otr_core.scoring.crossfit import score_study
from otr_core.scoring.ensemble.members import Library
from otr_core.tables.mapping import build_study

SEEDS = range(100, 104)
PEOPLE = 2000
LEAST_GAIN = 0.003  # in the log of the error
STEPS = {"prognostic": 1.5}  # the rest move by a factor of 2


class Example(NamedTuple):
    """A study as far as the prior has no part in it, and new people to judge it on."""

    claims: Claims
    x: np.ndarray
    claimed: np.ndarray  # (people, arms) by the outcome models, in the unit of the claims
    truth: np.ndarray  # the knowable effects, likewise

    @classmethod
    def of(cls, case: regret.Case, truth: np.ndarray) -> "Example":
        study, run = build_study(case.study, Spec.build(**case.question)), Run()
        scores, stage = score_study(study, run).last, study.stages[0]
        library = Library(scores, np.ones(len(study), bool), run)
        model, held_out = auto.outcome_models(scores, library, run)
        claims = auto.small_effects_input(library, scores.r_loss(), model, held_out, run)
        x = stage.encoder.encode(case.people[:PEOPLE])[0]
        truth = truth[:PEOPLE, case.truth.columns.get_indexer(list(stage.arms))]
        return cls(claims, x, model.predict(x) / library.spread, truth / library.spread)

    def predicted(self, prior: Prior) -> np.ndarray:
        dense = fit_dense(self.claims, prior)
        return dense.trust * self.claimed + dense.effects.predict(self.x)

    def error(self, prior: Prior) -> float:
        return float((self.predicted(prior) - self.truth).var(1).mean())


def measured(name: str, seed: int) -> Example:
    case = regret.Case(*measured_surfaces.trial(name, seed))
    known = measured_surfaces.knowable(name)[case.people.index] * (seed % 4 != 3)
    return Example.of(case, known - known.mean(0) + case.truth.mean().to_numpy())


def simulated(name: str, seed: int) -> Example:
    case = regret.Case(scenarios.sample(name, seed), *scenarios.population(name))
    return Example.of(case, case.truth.to_numpy())


def examples() -> list[dict[str, list[Example]]]:
    """The measured studies, then the simulated ones."""
    surfaces = dict(measured_surfaces.TRAINING)
    for name, surface in measured_surfaces.TRAINING.items():
        first, *others = surface.effects.split()
        effects = " ".join([*others, surface.prognosis])
        surfaces[f"{name}, turned"] = surface._replace(prognosis=first, effects=effects)
    measured_surfaces.EVERY_SURFACE.update(surfaces)
    return [
        {name: [make(name, seed) for seed in SEEDS] for name in names}
        for make, names in [(measured, list(surfaces)), (simulated, regret.SUITES["twelve"])]
    ]


def log_error(kinds: list[dict[str, list[Example]]], prior: Prior) -> float:
    """Both kinds of study count alike."""
    errors = [[sum(each.error(prior) for each in own) for own in kind.values()] for kind in kinds]
    return float(np.mean([np.log(each).mean() for each in errors]))


def search(kinds: list[dict[str, list[Example]]], prior: Prior) -> Prior:
    least = log_error(kinds, prior)
    for name in Prior._fields:
        for factor in STEPS.get(name, 2.0) ** np.array([1, -1]):
            start = prior
            while True:
                tried = prior._replace(**{name: float(f"{getattr(prior, name) * factor:.2g}")})
                if (error := log_error(kinds, tried)) > least - LEAST_GAIN:
                    break
                prior, least = tried, error
            if prior != start:
                break
        print(f"{name} = {getattr(prior, name)}: error {np.exp(least):.5f}", flush=True)
    return prior


if __name__ == "__main__":
    print(search(examples(), LEARNED))
