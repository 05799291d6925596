"""The outcome models that the nuisance stack and the default method share."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Bools, Floats, one_hot
from otr_core.basics.run import Run
from otr_core.basics.units import Units
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.grower import Binned
from otr_core.engines.losses import Squares
from otr_core.engines.screening import MOST_SLOPES, affordable, affordable_basis, largest, strongest
from otr_core.rules.linear import Linear, Link
from otr_core.rules.model import Model, Part, Predictor
from otr_core.scoring.ensemble import index
from otr_core.scoring.ensemble.problem import Problem
from otr_core.scoring.ensemble.terms import Effort, fit_terms
from otr_core.scoring.scores import Sample

LINES = "Straight lines"
RISK = "Curves along one risk score"
TERMS = "Thresholds, curves and interactions"
TREES = "Boosted trees"
# How likely each is to be the best, before any data are seen.
PRIOR = {LINES: 1.0, RISK: 1.0, TERMS: 8.0, TREES: 1.0}

MOST_AXES = 300
MOST_CURVED_COLUMNS = 30
# The fewest rows and columns with which each is worth fitting.
NEEDS = {
    LINES: (0, 0),
    RISK: (100, 2),
    TERMS: (30, 1),
    TREES: (20_000, 1),
}


class Care(NamedTuple):
    """How hard a fit tries. A larger table earns a longer search, up to a limit."""

    curved_rows: int  # the most
    searched_rows: int
    most: Effort
    work_per_cell: float

    def effort(self, problem: Problem) -> Effort:
        work = min(self.work_per_cell * len(problem) * (problem.basis.width + 10), self.most.work)
        chains = self.most.chains if len(problem) < 15_000 else min(self.most.chains, 2)
        return self.most._replace(chains=chains, work=work)


FOLD = Care(20_000, 12_000, Effort(chains=1, stages=3, tries=25, work=1.5e8), 800)
REHEARSAL = Care(20_000, 25_000, Effort(chains=1, stages=3, tries=40, work=2.5e8), 2000)
FINAL = Care(100_000, 50_000, Effort(chains=4, stages=5, tries=60, work=1e9), 5000)


def _rounded(values: Floats) -> Floats:
    """Without the last digits, which a change of unit would alter, and a random search amplify."""
    return values.astype(np.float32).astype(np.float64)


def effective_weights(units: Units, influence: Floats) -> Floats:
    """The weights, scaled to sum to the number of independent, equally weighted rows that would
    fix the means of `influence` (rows, quantities) as precisely."""
    weight = units.weight
    weighted = (influence - np.average(influence, axis=0, weights=weight)) * weight[:, None]
    clustered = sum((np.bincount(units.cluster, column) ** 2).sum() for column in weighted.T)
    design_effect = max(clustered / max((weighted**2).sum(), 1e-30), 1)
    return _rounded(weight * weight.sum() / (weight @ weight) / design_effect)


class Library:
    """A sample, prepared once for fits on any part of it."""

    def __init__(self, sample: Sample, observed: Bools, run: Run) -> None:
        rows = affordable(sample.features, np.flatnonzero(observed), run.rng("library rows"))
        self.rows = rows = rows[np.argsort(sample.arm[rows], kind="stable")]
        features, units = sample.features.take(rows), sample.units.take(rows)
        arm, response = sample.arm[rows], sample.response[rows]
        self.centre, self.spread = 0.0, 1.0
        if not sample.is_probability:
            self.centre, self.spread = float(response.mean()), float(response.std()) or 1.0
        response = _rounded((response - self.centre) / self.spread)
        basis = affordable_basis(features)
        design = basis.expand(features.values)
        # What the evidence on effects rests on: the response, by arm, along the covariates.
        given = arm == np.bincount(arm).argmax()
        signal = (response - response.mean()) * (given - given.mean())
        weight = effective_weights(
            units, signal[:, None] * np.c_[np.ones(len(rows)), design[:, :20]]
        )
        link: Link = "logit" if sample.is_probability else "identity"
        self.problem = Problem(
            features, basis, design, arm, response, weight, units.cluster, sample.programs, link
        )

    @property
    def names(self) -> list[str]:
        """The members that suit a table of this size."""
        rows, columns = self.problem.design.shape
        return [name for name, (few, narrow) in NEEDS.items() if rows >= few and columns >= narrow]

    def fit(
        self, training: Bools, names: Collection[str], care: Care, run: Run
    ) -> dict[str, Model]:
        """These members, on the `training` rows of the sample."""
        problem = self.problem if training.all() else self.problem.take(training[self.rows])
        rng = run.rng(f"members {-1 if training.all() else training.argmin()}")
        level = Part(Linear.constant(np.array([self.centre])))
        found = _fit_members(problem, names, care, rng, run)
        parts = {name: [Part(each, self.spread, name) for each in found[name]] for name in found}
        if TREES in parts:  # they only add to the terms
            parts[TREES] += parts[TERMS]
        # Where nothing bends, the curves are the lines.
        return {
            name: Model(problem.arms, (*parts.get(name, parts[LINES]), level)) for name in names
        }


def _screened(problem: Problem, most: int) -> Problem:
    if problem.basis.width <= most:
        return problem
    given = one_hot(problem.arm, problem.arms)
    centred = problem.response - problem.response.mean()
    targets = np.column_stack([centred, centred[:, None] * (given - given.mean(0)) / problem.arms])
    return problem.select(strongest(problem.design, targets, problem.weight, most))


def _fit_members(
    problem: Problem, names: Collection[str], care: Care, rng: np.random.Generator, run: Run
) -> dict[str, list[Predictor]]:
    """Each member starts from a simpler one, so more may be returned than were named."""
    run.report(0)
    problem = _screened(problem, MOST_AXES)
    narrow = _screened(problem, MOST_SLOPES // problem.arms)
    straight = index.fit_straight(narrow)
    lines = index.as_linear(narrow, straight)
    members: dict[str, list[Predictor]] = {LINES: [lines]}

    if RISK in names and index.is_curved(narrow, straight):
        run.report(0.1)
        columns = largest(np.abs(straight.slopes).sum(1), MOST_CURVED_COLUMNS)
        narrow = narrow.thinned(care.curved_rows, rng).select(columns)
        risk = index.fit_shared(narrow, straight._replace(slopes=straight.slopes[columns]))
        members[RISK] = [index.as_products(narrow, risk)]

    if TERMS in names or TREES in names:
        searched = problem.thinned(care.searched_rows, rng)
        indices = lines.basis.expand(searched.features.values) @ lines.coefficients
        start = (indices + lines.intercepts)[np.arange(len(searched)), searched.arm]
        terms = fit_terms(searched, start, care.effort(searched), rng, run.part(0.3, 0.8))
        members[TERMS] = [terms]
        if TREES in names:
            members[TREES] = _boosted(problem, terms, rng, run.part(0.8, 1))
    return members


def _boosted(
    problem: Problem, first: Predictor, rng: np.random.Generator, run: Run
) -> list[Predictor]:
    """Trees for what `first` leaves: those that all arms share, then those that tell arms apart."""
    binned, held = Binned.of(problem.features), held_out(problem.cluster, rng)
    given = one_hot(problem.arm, problem.arms)
    predictors: list[Predictor] = []
    fitted = Model.of(problem.arms, [first]).predict(problem.features.values)
    residual = (problem.response - fitted[np.arange(len(problem)), problem.arm])[:, None]
    for stage, loadings in enumerate([np.ones((len(problem), 1)), given]):
        loss = Squares(residual, problem.weight[:, None] * loadings)
        part = run.part(stage / 2, stage / 2 + 0.5)
        trees, fitted = boost(
            binned, loss, 0 * loadings, held, rng, part, depth=4, rate=0.2, rounds=100, patience=6
        )
        residual = residual - fitted
        predictors += [] if trees is None else [trees]
    return predictors
