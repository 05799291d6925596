"""The outcome models that the nuisance stack and the default method share."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from otr_core.basics.arrays import Bools, Features, Floats, Ints, one_hot
from otr_core.basics.run import Run
from otr_core.engines import index
from otr_core.engines.boosting import boost, held_out
from otr_core.engines.grower import Binned
from otr_core.engines.losses import Squares
from otr_core.engines.problem import Problem, strongest
from otr_core.engines.terms import fit_terms
from otr_core.rules.basis import Basis
from otr_core.rules.linear import Linear
from otr_core.rules.model import Model, Part
from otr_core.scoring.scores import Sample

LINES = "Straight-line effects"
RISK = "A curve per arm along one risk score"
SCORES = "A curve per arm along its own score"
TERMS = "Curves, thresholds and interactions"
TREES = "Boosted trees"
# How likely each is to be the best, before any data are seen.
PRIOR = {LINES: 2.0, RISK: 1.0, SCORES: 1.0, TERMS: 4.0, TREES: 1.0}

MOST_CELLS = 10_000_000  # of a design matrix
MOST_SLOPES = 900  # of one regression
MOST_CURVED_COLUMNS = 40
MOST_AXES = 300
FEWEST_ROWS_TO_BOOST = 1500
STEPS = [3000, 4]


def affordable(features: Features, rows: Ints, rng: np.random.Generator) -> Ints:
    """All of `rows`, or as many at random as a design matrix can hold."""
    most = max(MOST_CELLS // max(features.levels.clip(1).sum(), 20), 2000)
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def information(weight: Floats, cluster: Ints, scores: Floats) -> Floats:
    """`weight`, scaled to sum to as many independent rows as would fix `scores` equally well.

    `scores` (rows, quantities) are each row's share of the estimating equations.
    """
    centred = scores - weight @ scores / weight.sum()
    weighted = centred * weight[:, None]
    totals = sum((np.bincount(cluster, column) ** 2).sum() for column in weighted.T)
    design_effect = max(totals / max((weighted**2).sum(), 1e-30), 1)
    return weight * weight.sum() / (weight @ weight) / design_effect


class Library:
    """A sample, prepared once for fits on any part of it."""

    def __init__(self, sample: Sample, observed: Bools, run: Run) -> None:
        rows = affordable(sample.features, np.flatnonzero(observed), run.rng("library rows"))
        self.rows = rows = rows[np.argsort(sample.arm[rows], kind="stable")]
        features, arm, response = (
            sample.features.take(rows),
            sample.arm[rows],
            sample.response[rows],
        )
        weight, cluster = sample.units.weight[rows], sample.units.cluster[rows]
        self.centre, self.spread = 0.0, 1.0
        if not sample.is_probability:
            self.centre, self.spread = float(response.mean()), float(response.std()) or 1.0
        # Rounding hides the last digits, which a change of unit would alter.
        response = ((response - self.centre) / self.spread).astype(np.float32).astype(np.float64)
        basis = Basis.linear(features)
        design = basis.expand(features.values)
        treated = np.sign(arm % 2 - 0.5)
        signal = (response - response.mean()) * (treated - treated.mean())
        scores = signal[:, None] * np.column_stack([np.ones(len(rows)), design[:, :20]])
        weight = information(weight, cluster, scores).astype(np.float32).astype(np.float64)
        link = "logit" if sample.is_probability else "identity"
        self.problem = Problem(
            features, basis, design, arm, response, weight, cluster, sample.programs, link
        )

    @property
    def names(self) -> list[str]:
        """The members that suit a table of this size."""
        if not self.problem.basis.width:
            return [LINES]
        return [name for name in PRIOR if name != TREES or len(self.rows) >= FEWEST_ROWS_TO_BOOST]

    def fit(
        self, training: Bools, names: Collection[str], final: bool, run: Run
    ) -> dict[str, Model]:
        """Each member on the `training` rows of the sample; a `final` fit takes more care."""
        problem = self.problem.take(training[self.rows])
        rng = run.rng(f"members {np.argmin(training)} {final}")
        members = _fit_members(problem, names, final, rng, run)
        level = Part(Linear.constant(np.array([self.centre])))
        return {
            name: Model(
                problem.arms, (*(replace(part, weight=self.spread) for part in parts), level)
            )
            for name, parts in members.items()
            if name in names
        }


def _screened(problem: Problem, most: int) -> Problem:
    if problem.basis.width <= most:
        return problem
    centred = problem.response - problem.response.mean()
    targets = np.column_stack([centred, centred[:, None] * one_hot(problem.arm, problem.arms)])
    return problem.select(strongest(problem.design, targets, problem.weight, most))


def _fit_members(
    problem: Problem, names: Collection[str], final: bool, rng: np.random.Generator, run: Run
) -> dict[str, tuple[Part, ...]]:
    run.report(0)
    problem = _screened(problem, MOST_AXES)
    narrow = _screened(problem, MOST_SLOPES // problem.arms)
    straight, _ = index.fit_straight(narrow)
    lines = index.as_linear(narrow, straight)
    members = {LINES: (Part(lines, name=LINES),)}
    if set(names) <= {LINES}:
        return members

    run.report(0.1)
    size = np.abs(straight.slopes).sum(1).round(9)
    columns = np.sort(np.argsort(-size, kind="stable")[:MOST_CURVED_COLUMNS])
    narrow = narrow.thinned(100_000 if final else 20_000, rng).select(columns)
    straight = straight._replace(slopes=straight.slopes[columns])
    risk, _ = index.fit_shared(narrow, straight)
    members[RISK] = (Part(index.as_products(narrow, risk), name=RISK),)
    if SCORES in names:
        run.report(0.2)
        start = risk._replace(slopes=np.column_stack([risk.slopes, 0 * straight.slopes[:, 1:]]))
        own, _ = index.refine(narrow, start, True, 12)
        members[SCORES] = (Part(index.as_products(narrow, own), name=SCORES),)
    if TERMS in names or TREES in names:
        searched = problem.thinned(60_000 if final else 12_000, rng)
        start = lines.basis.expand(searched.features.values) @ lines.coefficients + lines.intercepts
        steps = STEPS[0] * (STEPS[1] if final else 1)
        terms = fit_terms(
            searched,
            np.zeros((problem.basis.width, 0)),
            start[np.arange(len(searched)), searched.arm],
            steps,
            rng,
            run.part(0.3, 0.8),
        )
        members[TERMS] = (Part(terms, name=TERMS),)
    if TREES in names:
        members[TREES] = _boosted(problem, Part(lines), rng, run.part(0.8, 1))
    return members


def _boosted(problem: Problem, first: Part, rng: np.random.Generator, run: Run) -> tuple[Part, ...]:
    """Trees for what `first` leaves: those that all arms share, then those that tell arms apart."""
    binned, held = Binned.of(problem.features), held_out(problem.cluster, rng)
    given = one_hot(problem.arm, problem.arms)
    fitted = Model(problem.arms, (first,)).predict(problem.features.values)
    residual = (problem.response - (fitted * given).sum(1))[:, None]
    parts = [replace(first, name=TREES)]
    for stage, loadings in enumerate([np.ones((len(problem), 1)), given]):
        loss = Squares(residual, problem.weight[:, None] * loadings)
        trees, fitted = boost(
            binned,
            loss,
            0 * loadings,
            held,
            rng,
            run.part(stage / 2, stage / 2 + 0.5),
            depth=4,
            rate=0.2,
            rounds=100,
            patience=6,
        )
        residual = residual - fitted
        parts += [] if trees is None else [Part(trees)]
    return tuple(parts)
