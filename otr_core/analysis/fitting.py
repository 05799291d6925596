"""table + Spec → Fit"""

import math
from dataclasses import replace
from functools import partial
from itertools import repeat
from typing import Any

from msgspec import structs
from threadpoolctl import ThreadpoolController

from otr_core import __version__
from otr_core.analysis.adjustment import Adjustment
from otr_core.analysis.cautions import with_cautions
from otr_core.analysis.fit import Fit
from otr_core.analysis.following import adjust_over_time
from otr_core.analysis.further import further_outcomes
from otr_core.basics.errors import InputError
from otr_core.basics.run import Progress, Run
from otr_core.basics.spec import Spec
from otr_core.evidence.calibration import calibrate
from otr_core.evidence.comparators import fixed_choices
from otr_core.evidence.deciders import Learned
from otr_core.evidence.evaluation import evaluate
from otr_core.evidence.grading import graded
from otr_core.evidence.held_out import HeldOut, advise_block
from otr_core.evidence.programs import ProgramEvidence
from otr_core.evidence.seen_before import sketch_people
from otr_core.learners.registry import method_and_options
from otr_core.policy.backward import Recipe, Regime, learn_regime
from otr_core.policy.distillation import distill
from otr_core.policy.single_arm import led_by
from otr_core.rules.rule import Rule
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.scoring.supplied import BUILT_IN, Estimators
from otr_core.steps.running import Tables
from otr_core.tables.mapping import build_study
from otr_core.tables.sharing import shareable_spec, steps_for_rule
from otr_core.tables.study import Study

FEWEST_ROWS_TO_SHARE = 1000  # with fewer, threads mostly wait for each other
_LIBRARIES = ThreadpoolController()


def separate(settings: dict[str, Any]) -> tuple[Spec, Estimators]:
    """The settings that are JSON, and the estimators that travel beside them."""
    settings, options, base = dict(settings), settings.get("options"), None
    if isinstance(options, dict) and not isinstance(options.get("base", ""), str):
        settings["options"] = options = dict(options)
        base = options.pop("base")
    outcome, propensity = (
        settings.pop("outcome_model", None),
        settings.pop("propensity_model", None),
    )
    estimators, spec = Estimators.of(outcome, propensity, base), Spec.build(**settings)
    if estimators.propensity and all(stage.propensity for stage in spec.decisions):
        raise InputError("Give `propensity` or `propensity_model`: a known one needs no model.")
    return spec, estimators


def run(
    table: Tables,
    spec: Spec,
    progress: Progress | None = None,
    previous: Fit | None = None,
    estimators: Estimators = BUILT_IN,
) -> Fit:
    """Learn a rule and test it. A `previous` fit lends its nuisance models, if they still apply."""
    methods = {spec.method: method_and_options(spec.method, spec.options, estimators.base)}
    methods |= {name: method_and_options(name, {}) for name in spec.compare if name not in methods}
    work = Run(spec.seed, progress, message="Checking the table")
    work.report(0)
    study = build_study(table, spec)
    work = replace(work, alone=len(study) < FEWEST_ROWS_TO_SHARE)
    # Work is spread over folds. More threads inside each would only crowd the cores.
    with _LIBRARIES.limit(limits=1):
        earlier = previous.adjustment if previous else None
        adjusting = work.part(0.02, 0.4, "Adjusting for covariates")
        adjustment = adjust_over_time(study, earlier, adjusting, estimators)
        del study  # the adjustment has its rows in another order, and a large one fills memory
        learning = work.part(0.4, 0.97, "Learning the rule")
        recipes = {
            name: Recipe(*method, adjustment.learned_bars) for name, method in methods.items()
        }
        trials = {
            name: learning.part(index / len(recipes), (index + 1) / len(recipes)).map(
                partial(_learn_and_advise, adjustment.whole, recipe), adjustment.tasks()
            )
            for index, (name, recipe) in enumerate(recipes.items())
        }
        result = _conclude(adjustment, trials, work.part(0.97, 1, "Weighing the evidence"))
    work.part(1, 1, "Done").report(1)
    return with_cautions(result)


Trial = tuple[Regime, HeldOut | None]


def _learn_and_advise(
    whole: ScoredStudy, recipe: Recipe, task: tuple[ScoredStudy, int, slice], run: Run
) -> Trial:
    training, number, block = task
    regime = learn_regime(training, recipe, run)
    if block.stop == block.start:  # the rule from all rows has nobody left to advise
        return regime, None
    deciders = _deciders(regime, whole.study)
    return regime, advise_block(whole, deciders, block, number, run.part(1, 1))


def _deciders(regime: Regime, study: Study) -> list[Learned]:
    return list(map(Learned, regime.rules, study.stages))


def _conclude(adjustment: Adjustment, trials: dict[str, list[Trial]], run: Run) -> Fit:
    whole, study = adjustment.whole, adjustment.whole.study
    blocks = {name: [held for _, held in found if held] for name, found in trials.items()}
    # Among compared methods, each block gets the one that did best on the blocks before it. So the
    # value reported is that of picking a winner, and the picking cannot inflate it.
    totals, winner, picked = dict.fromkeys(trials, 0.0), study.spec.method, []
    for number in range(len(blocks[winner])):
        picked.append(blocks[winner][number])
        for name, held in blocks.items():
            totals[name] += float(study.units.weight[held[number].row] @ held[number].net)
        winner = max(totals, key=totals.__getitem__)

    regime = trials[winner][0][0]
    stages, fixed = regime.rules, fixed_choices(whole, _deciders(regime, study), run)
    cautions = tuple(f.note for f in adjustment.findings if f.severity == "serious")
    evaluation = verdict = None
    if picked:
        evaluation = evaluate(whole, HeldOut.joined(picked), fixed, causal=not cautions)
        is_default = winner == "auto" and whole.estimators == BUILT_IN
        evaluation = graded(evaluation, whole, regime, fixed, is_default, run)
        verdict = evaluation.verdict
        if verdict.advice == "one_arm":
            arms = evaluation.best.arms
            varies = repeat(bool(verdict.benefit_varies))
            stages = tuple(map(led_by, stages, regime.scores, arms, varies))
        stages = tuple(
            structs.replace(stage, calibration=calibrate(advised, study.units.take(advised.row)))
            for stage, advised in zip(stages, evaluation.held.stages, strict=True)
        )
    rule = Rule(stages, study.outcome.scale, winner, len(study), __version__, verdict, cautions)
    short_trees = {
        index + 1: distill(study, index, stage, regime.scores[index], run)
        for index, stage in enumerate(stages)
        if not stage.model.is_formula
    }
    rule = structs.replace(rule, question=_question_to_keep(study), short_trees=short_trees)
    rule = structs.replace(rule, sketch=sketch_people(study))
    if evaluation and (programs := ProgramEvidence.of(study, regime.scores[0])):
        rule = structs.replace(rule, program_lines=programs.calibrations(evaluation.held.stages[0]))
    by_method = {name: HeldOut.joined(held) for name, held in blocks.items() if held}
    further = further_outcomes(adjustment, rule, evaluation, run.part(1, 1))
    rule = structs.replace(rule, further=tuple(f.model(winner, run.part(1, 1)) for f in further))
    return Fit(rule, adjustment, regime.scores, fixed, evaluation, by_method, further)


def _question_to_keep(study: Study) -> Spec:
    """What a saved rule remembers, so that it can be checked later.

    How these people were assigned says nothing of the next.
    """
    spec, horizon = shareable_spec(study.whole, study.spec), study.outcome.horizon
    return spec.changed(
        **dict.fromkeys(
            [
                "propensity",
                "population",
                "negative_control",
                "group",
                "subgroups",
                "options",
                "compare",
                "rule_covariates",
                "hidden_rows",
                "period",
            ]
        ),
        stages=[structs.replace(stage, propensity=None) for stage in spec.stages],
        also=[further for further in spec.also if further.weight],
        horizon=horizon if math.isfinite(horizon) else None,
        **steps_for_rule(study.whole, spec),
    )
