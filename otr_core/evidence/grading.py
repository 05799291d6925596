"""Parts the decision from the proof: what to advise, and how well that is shown."""

from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Bools, Floats, one_hot
from otr_core.basics.run import Run
from otr_core.evidence import crossover
from otr_core.evidence.comparators import Fixed
from otr_core.evidence.evaluation import Evaluation
from otr_core.policy.backward import Regime, arm_capacity, arm_prices
from otr_core.rules.verdict import Advice, Evidence
from otr_core.scoring.crossfit import ScoredStudy, score_like
from otr_core.scoring.scores import Scores
from otr_core.tables.study import Stage, Study

PROOF = 1.645  # one z-value, at one-sided 5%
# The mean of three that share about half of their noise. benchmarks/advice.py measures its level.
PROOF_BY_THREE = 1.35
# This near the bar, other folds could tip the verdict, so a small study is cross-fitted again.
BORDERLINE, REPEATS, MOST_ROWS_TO_REPEAT = 0.6, 4, 5_000
LARGE = 50_000  # rows; beyond it the held-out blocks suffice, and variation is tested on a sample
SIGN = 0.85  # of a crossover
VARIATION = 1.05  # a sign that effects differ; if they do, the rule's own crossover is followed
AGAINST = -1.3  # held-out people speak against that crossover
EXPECTED_GAIN = 0.3  # standard errors of a difference between arms
FEWEST_MOVED = 0.02  # the share of people who must get another arm for it to be worth a rule
POWER = 0.84  # a z-value that is this far beyond the bar on average passes it four times in five
LEAST_Z = 0.5  # taken as the true one, where less was seen


def graded(
    evaluation: Evaluation,
    whole: ScoredStudy,
    regime: Regime,
    fixed: dict[str, Fixed],
    is_default: bool,
    run: Run,
) -> Evaluation:
    """`is_default` says that the rule's models are those behind the scores."""
    study, verdict = evaluation.study, evaluation.verdict
    has_seats = bool((arm_capacity(study, study.stages[0]) < 1).any())
    usable = list(map(_with_usable_features, regime.scores, study.stages))
    designs = [crossover.dense_design(s.features, s.units.weight) for s in usable]
    if has_seats or len(study.stages) > 1:  # here a single choice is no one arm
        z, bar = _plain_gains(evaluation, fixed).min(), PROOF
    else:
        z, bar = _weighted_gain(evaluation, whole, regime, designs[0], is_default, run)
    varies = max(map(crossover.heterogeneity, usable, designs))
    moved = max(_moved(regime, index, stage) for index, stage in enumerate(study.stages))
    has_sign = z > SIGN or (varies > VARIATION and z > AGAINST)
    # The default method's predictions are shrunken, so the gain that it expects is a sign too.
    if is_default and not (has_sign or has_seats) and len(study.stages) == 1:
        has_sign = _expected_gain(regime, study.stages[0]) > EXPECTED_GAIN
    single = best_uncapped(study, fixed) if has_seats else verdict.best_arm
    # No sign counts where the held-out people plainly did worse than with one choice for all.
    is_open = verdict.causal and verdict.gains[single].high >= 0
    evidence: Evidence = "no_sign"
    if is_open and z > bar and moved > 0:
        evidence = "proven"
    elif is_open and moved >= FEWEST_MOVED and has_sign:
        evidence = "likely"
    # Scarce seats must go to someone, and a guess at who gains most is no worse than a lottery.
    is_rationed = any(rule.seat_prices.any() for rule in regime.rules)
    enough = evidence == "proven" or (
        study.spec.require != "proof" and (evidence == "likely" or is_rationed)
    )
    advice: Advice = "personalize" if enough else "one_arm"
    more = len(study) * (((bar + POWER) / max(z, LEAST_Z)) ** 2 - 1)
    verdict = structs.replace(
        verdict,
        verdict="personalize" if evidence == "proven" else "no_proven_gain",
        evidence=evidence,
        advice=advice if verdict.causal else "none",
        benefit_varies=verdict.causal and (evidence == "proven" or _is_ranked(evaluation)),
        more_people=int(float(f"{more:.2g}")) if evidence == "likely" else None,
    )
    if verdict.advice == "one_arm":
        verdict = structs.replace(verdict, best_arm=single)
    return replace(evaluation, verdict=verdict, best=fixed[verdict.best_arm])


def best_uncapped(study: Study, fixed: dict[str, Fixed]) -> str:
    """The best choice that has room for everyone."""
    uncapped = arm_capacity(study, study.stages[0]) == 1
    labels = (label for label, choice in fixed.items() if uncapped[choice.arms[0]])
    return max(labels, key=lambda label: study.units.weight @ fixed[label].net)


def _with_usable_features(scores: Scores, stage: Stage) -> Scores:
    if len(scores.arm) > LARGE:
        scores = scores.take(slice(None, None, len(scores.arm) // LARGE + 1))
    return replace(scores, features=scores.features.select(stage.usable))


def _plain_gains(evaluation: Evaluation, fixed: dict[str, Fixed]) -> Floats:
    held = evaluation.held
    units, least = evaluation.study.units.take(held.row), 1e-9 * np.std(held.value)
    gains = (held.net - choice.net[held.row] for choice in fixed.values())
    return np.array([crossover.z_value(gain * (np.abs(gain) > least), units) for gain in gains])


def _weighted_gain(
    evaluation: Evaluation,
    whole: ScoredStudy,
    regime: Regime,
    design: Floats,
    is_default: bool,
    run: Run,
) -> tuple[float, float]:
    """The z-value against the arm that is hardest to refute, and the bar for it.

    Only the default rule may borrow from other models' predictions.
    """
    study, (advised,) = evaluation.study, evaluation.held.stages
    (stage,), (scores,), rows = study.stages, regime.scores, advised.row
    costs, allowed = arm_prices(study, stage), regime.rules[0].allowed(stage.rule_x)
    wide = _open_to_most(allowed)

    def sequential(scores: Scores) -> Floats:
        return crossover.sequential_gains(scores.take(rows), advised, costs, allowed[rows])[wide]

    def three(scores: Scores) -> Floats:
        others = scores.predictions, crossover.left_out_ridge(scores, design)
        found = (crossover.weighted_gains(scores, each, costs, allowed)[wide] for each in others)
        return np.mean([sequential(scores), *found], axis=0)

    if not (is_default and len(stage.usable) == stage.covariates > 0 and len(study) <= LARGE):
        return sequential(scores).min(), PROOF
    found = [three(scores)]
    if abs(found[0].min() - PROOF_BY_THREE) < BORDERLINE and len(study) <= MOST_ROWS_TO_REPEAT:
        seeds = run.rng("further cross-fitting").integers(2**31, size=REPEATS).tolist()
        found += map(three, run.map(partial(_cross_fitted, whole), seeds))
    return np.mean(found, axis=0).min(), PROOF_BY_THREE


def _cross_fitted(whole: ScoredStudy, seed: int, run: Run) -> Scores:
    return score_like(whole, whole.study, replace(run, seed=seed)).last


def _open_to_most(allowed: Bools) -> Bools:
    """An arm that is closed to most people is no choice for everyone."""
    return allowed.mean(0) >= min(0.5, allowed.mean(0).max())


def _moved(regime: Regime, index: int, stage: Stage) -> float:
    """The least share of people whom the rule takes off an arm that is open to them."""
    rule, x = regime.rules[index], stage.rule_x[stage.reached]
    allowed, given = rule.allowed(x), one_hot(rule.decide(x).arm, len(stage.arms))
    return float((allowed * (1 - given)).mean(0)[_open_to_most(allowed)].min())


def _expected_gain(regime: Regime, stage: Stage) -> float:
    """Over the best arm wherever it is open, by the rule's own predictions, in standard errors."""
    (rule,), (scores,) = regime
    net = rule.decide(stage.rule_x).net
    forgone = np.where(np.isfinite(net), net.max(1, keepdims=True) - net, 0)
    gains = np.where(_open_to_most(np.isfinite(net)), scores.units.weight @ forgone, np.inf)
    best = int(gains.argmin())
    leads = np.delete(scores.doubly_robust - scores.doubly_robust[:, [best]], best, axis=1)
    error = np.sqrt(np.mean([scores.units.mean(lead).se ** 2 for lead in leads.T]))
    return float(gains[best] / len(net) / error) if error > 0 else 0.0


def _is_ranked(evaluation: Evaluation) -> bool:
    """Whether those predicted to gain more from some arm did, at 5% over all arms and stages."""
    p_values = [
        evaluation.ranking(arm, stage.reference, number).p_value()
        for number, stage in enumerate(evaluation.study.stages, 1)
        for arm in range(len(stage.arms))
        if arm != stage.reference and len(evaluation.held.stages[number - 1].row)
    ]
    return bool(p_values) and min(p_values) * len(p_values) < 0.05
