"""Crosses methods with DRO, group heads and folds on studies whose true effects are known."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import pandas as pd
from msgspec import Meta
from threadpoolctl import threadpool_limits

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.errors import InputError
from otr_core.basics.run import Progress, Run
from otr_core.basics.spec import Settings
from otr_core.columns import as_labels
from otr_core.experiments.known_effects import KnownStudy
from otr_core.experiments.paired import FACTORS, Experiment
from otr_core.learners.method import Options
from otr_core.learners.registry import METHODS, method_and_options
from otr_core.policy.backward import Recipe, learn_regime
from otr_core.rules.arms import arm_index
from otr_core.scoring.crossfit import ScoredStudy, score_study
from otr_core.tables.mapping import build_study
from otr_core.tables.source import Source
from otr_core.tables.study import Study

TEST_ONE_IN = 4
FEWEST_TO_TRAIN = 10
MOST_FITS = 20_000
SOME = Meta(min_length=1)


class Design(Settings, frozen=True):
    """Each method is crossed with the levels of those factors that are among its options."""

    methods: Annotated[tuple[str, ...], SOME] = ("tarnet",)
    group_dro: Annotated[tuple[bool, ...], SOME] = (False, True)
    group_heads: Annotated[tuple[bool, ...], SOME] = (False, True)
    folds: Annotated[tuple[int, ...], SOME] = (2, 5)
    datasets: Annotated[int, Meta(ge=2, le=100)] = 5
    initializations: Annotated[int, Meta(ge=1, le=100)] = 5
    options: dict[str, Any] = msgspec.field(default_factory=dict)  # fixed, where a method has them
    seed: Annotated[int, Meta(ge=0)] = 0

    @classmethod
    def build(cls, **settings: Any) -> "Design":
        """A checked Design; a setting that is None keeps its default."""
        try:
            return msgspec.convert({k: v for k, v in settings.items() if v is not None}, cls)
        except msgspec.ValidationError as error:
            raise InputError(
                "The experiment cannot be run: a choice is empty, unknown or out of range.",
                f"{error}.",
            ) from None

    def cells(self) -> list[tuple[str, Options]]:
        cells, unused = [], set(self.options)
        for name in dict.fromkeys(self.methods):
            known = method_and_options(name, {})[1].__struct_fields__
            fixed = {key: value for key, value in self.options.items() if key in known}
            varied = {key: dict.fromkeys(getattr(self, key)) for key in FACTORS if key in known}
            unused -= fixed.keys() - varied.keys()
            for levels in product(*varied.values()):
                chosen = fixed | dict(zip(varied, levels, strict=True))
                cells.append((name, method_and_options(name, chosen)[1]))
        if unused:
            raise InputError(f"“{min(unused)}” is not an option that these methods can hold fixed.")
        return cells

    @property
    def fits(self) -> int:
        """For each study."""
        return len(self.cells()) * self.datasets * self.initializations


class Dataset(NamedTuple):
    name: str
    number: int
    study: Study  # training and test rows
    test: Bools
    truth: Floats  # (rows, arms) on the outcome's scale


def run_experiment(
    studies: Sequence[KnownStudy], design: Design, progress: Progress | None = None
) -> Experiment:
    """Every cell of the design meets the same data sets and the same seeds, so all are paired."""
    if (fits := design.fits * len(studies)) > MOST_FITS:
        raise InputError(f"The experiment needs {fits:,} fits; the most is {MOST_FITS:,}.")
    run = Run(design.seed, progress, message="Preparing the data sets")
    run.report(0)
    datasets = [dataset for known in studies for dataset in _datasets(known, design, run)]
    with threadpool_limits(1):
        scored = run.part(0, 0.03).map(score_study, [d.study.take(~d.test) for d in datasets])
        pairs = zip(datasets, scored, strict=True)
        # Initializations come first, so that a cell that is refused is met early.
        tasks = list(product(range(1, design.initializations + 1), pairs, design.cells()))
        found = run.part(0.03, 1, f"Fitting {fits:,} rules").map(_errors, tasks)
    runs = pd.DataFrame([row for rows in found for row in rows])
    return Experiment(runs.astype({"group_heads": "boolean", "folds": "Int64"}))


def _datasets(known: KnownStudy, design: Design, run: Run) -> Iterator[Dataset]:
    spec = known.spec
    if spec.group is None or spec.stages or spec.event:
        raise InputError("An experiment needs a `group`, one decision, and no censored outcome.")
    whole = Source.of(known.table, spec)
    revealing = {whole.name(name) for name in known.truth.values()}
    if leaked := revealing & {whole.name(name) for name in spec.covariates or ()}:
        raise InputError(f"“{min(leaked)}” holds the true effect, so it cannot be a covariate.")
    tables = [known.table] * design.datasets
    if known.dataset is not None:
        code = pd.factorize(as_labels(whole.column(known.dataset)))[0]
        if code.max() + 1 < design.datasets:
            raise InputError(
                f"“{known.dataset}” tells {code.max() + 1} data sets apart, not {design.datasets}."
            )
        tables = [known.table[code == number] for number in range(design.datasets)]
    elif known.test is not None:
        raise InputError("A column of test rows needs a column of data sets to go with it.")
    for number, table in enumerate(tables, 1):
        run.report(0)
        study = build_study(table, spec)
        source, stage = Source.of(table, spec, study.units.row), study.stages[0]
        if known.test is None:
            test = study.units.folds(TEST_ONE_IN, run.rng(f"test rows {number}"), stage.arm) == 0
        else:
            marks = source.numbers(known.test)
            if not np.isin(marks, (0, 1)).all():
                raise InputError(f"“{known.test}” must hold yes or no, or 1 or 0, in every row.")
            test = marks == 1
        trained = ~test & ~np.isnan(study.outcome.values)
        if not test.any() or len(np.unique(study.units.cluster[trained])) < FEWEST_TO_TRAIN:
            raise InputError(
                f"Data set {number} needs test rows, and at least {FEWEST_TO_TRAIN} to train on."
            )
        yield Dataset(known.name, number, study, test, _truth(source, stage.arms, known.truth))


def _truth(source: Source, arms: tuple[str, ...], columns: dict[str, str]) -> Floats:
    named = {arm_index(arm, arms, "truth"): name for arm, name in columns.items()}
    if len(named) < len(arms) - 1:
        raise InputError("Name a column of true values for every arm, or for all but one.")
    truth = np.zeros((len(source.rows), len(arms)))
    for arm, name in named.items():
        truth[:, arm] = source.numbers(name)
        if (blank := np.isnan(truth[:, arm])).any():
            raise InputError(f"“{name}” is blank in {source.row(blank.argmax())}.")
    return truth


def _errors(
    task: tuple[int, tuple[Dataset, ScoredStudy], tuple[str, Options]], run: Run
) -> list[dict[str, Any]]:
    """One fit's root mean squared errors, by group, on training and on test rows."""
    initialization, (dataset, scored), (name, options) = task
    seed = int(run.rng(f"initialization {dataset.number} {initialization}").integers(2**31))
    rule = learn_regime(scored, Recipe(METHODS[name], options, ((),)), replace(run, seed=seed))
    study, stage = dataset.study, dataset.study.stages[0]
    scale, groups = study.outcome.scale, study.group
    assert groups is not None
    predicted = scale.outcomes(rule.rules[0].model.predict(stage.rule_x))
    miss = predicted - dataset.truth
    squares = {
        "prediction_error": (
            predicted[np.arange(len(study)), stage.arm] - scale.outcomes(study.outcome.values)
        )
        ** 2,
        "effect_error": ((miss - miss[:, [stage.reference]]) ** 2).sum(1) / (len(stage.arms) - 1),
    }
    cell = {"study": dataset.name, "dataset": dataset.number, "initialization": initialization}
    cell |= {"method": name, **{factor: getattr(options, factor, None) for factor in FACTORS}}
    rows = []
    for (side, chosen), code in product(
        [("training", ~dataset.test), ("test", dataset.test)], range(len(groups.labels))
    ):
        if (inside := chosen & (groups.code == code)).any():
            errors = {
                key: _root_mean(v[inside], study.units.weight[inside]) for key, v in squares.items()
            }
            rows.append(
                cell | {"rows": side, "group": groups.labels[code], "people": inside.sum()} | errors
            )
    return rows


def _root_mean(squares: Floats, weight: Floats) -> float:
    known = ~np.isnan(squares)
    return (
        float(np.average(squares[known], weights=weight[known]) ** 0.5) if known.any() else np.nan
    )
