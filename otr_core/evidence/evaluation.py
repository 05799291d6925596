"""How a rule did on people it had not seen, whether it was fitted here, saved or written."""

import dataclasses
from dataclasses import dataclass

import numpy as np
import pandas as pd
from msgspec.structs import replace

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.estimate import Estimate
from otr_core.evidence.arm_means import choice_mean, rule_and_current
from otr_core.evidence.best_choice import shrunken_merits
from otr_core.evidence.comparators import Fixed
from otr_core.evidence.held_out import HeldOut
from otr_core.evidence.ranking import Ranking
from otr_core.evidence.subgroups import SMALLEST_GROUP
from otr_core.policy.backward import arm_prices
from otr_core.rules.outcome import Scale
from otr_core.rules.verdict import Verdict
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.tables.study import Study

ERRORS_FOR_POWER = 2.8  # a true gain of this many standard errors is shown four times in five


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Stages are numbered from 1."""

    study: Study
    held: HeldOut
    verdict: Verdict
    current: Floats  # (rows,) the response as it was, less the cost of the arm that was given
    best: Fixed  # the single choice that did best

    @property
    def scale(self) -> Scale:
        return self.study.outcome.scale

    @property
    def predicts(self) -> bool:
        """A rule written by hand does not."""
        return not np.isnan(self.held.stages[0].predicted).all()

    def ranking(self, arm: int, over: int, stage: int = 1) -> Ranking:
        advised = self.held.stages[stage - 1]
        return Ranking.of(advised, self.study.units.take(advised.row), self.scale, arm, over)

    def advantages(self, stage: int = 1) -> pd.DataFrame:
        """Among those recommended each arm: its predicted and found lead over each other arm.

        The intervals hold for all rows at once.
        """
        advised, arms, rows = self.held.stages[stage - 1], self.study.stages[stage - 1].arms, []
        sizes = np.bincount(advised.chosen, minlength=len(arms))
        large = np.flatnonzero(sizes >= SMALLEST_GROUP)
        for arm in large:
            who = advised.chosen == arm
            units = self.study.units.take(advised.row[who])
            for rival in np.delete(np.arange(len(arms)), arm):
                predicted, found = (
                    self.scale.gain(
                        units.mean(m[who, arm] - m[who, rival]), len(large) * (len(arms) - 1)
                    )
                    for m in (advised.predicted, advised.doubly_robust)
                )
                figures = predicted.estimate, found.estimate, found.low, found.high
                rows.append((arms[arm], arms[rival], len(units), *figures))
        columns = ["recommended", "over", "people", "predicted", "estimate", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    def calibration(self, stage: int = 1) -> pd.DataFrame | None:
        """Each arm's predicted and found benefit over the reference, by quarter of the first."""
        if not self.predicts:
            return None
        advised, known = self.held.stages[stage - 1], self.study.stages[stage - 1]
        tables = {
            label: self.ranking(arm, known.reference, stage).groups()
            for arm, label in enumerate(known.arms)
            if arm != known.reference and not np.isnan(advised.predicted[:, arm]).any()
        }
        return pd.concat(tables, names=["arm", None]).reset_index("arm").reset_index(drop=True)

    @property
    def predicted(self) -> float | None:
        """The mean outcome that the rule itself expected for these people."""
        first = self.held.stages[0]
        expected = self.scale.outcomes(first.predicted[np.arange(len(first.row)), first.chosen])
        weight = self.study.units.weight[first.row]
        return float(np.average(expected, weights=weight)) if self.predicts else None

    def as_advised(self) -> "Evaluation":
        """Of the advice itself, where that is one choice for all in place of the rule tested."""
        if self.verdict.advice != "one_arm":
            return self
        stages = tuple(
            dataclasses.replace(advised, chosen=np.full(len(advised.row), arm))
            for advised, arm in zip(self.held.stages, self.best.arms, strict=True)
        )
        held = HeldOut(stages, self.best.value[self.held.row], self.best.cost[self.held.row])
        return dataclasses.replace(self, held=held)

    def shares(self, stage: int = 1) -> dict[str, float]:
        """Of the held-out people."""
        advised, arms = self.held.stages[stage - 1], self.study.stages[stage - 1].arms
        return arm_shares(arms, advised.chosen, self.study.units.weight[advised.row])


def arm_shares(arms: tuple[str, ...], chosen: Ints, weight: Floats) -> dict[str, float]:
    totals = np.bincount(chosen, weight, len(arms))
    return dict(zip(arms, (totals / totals.sum()).tolist(), strict=True))


def evaluate(
    scored: ScoredStudy, held: HeldOut, fixed: dict[str, Fixed], causal: bool
) -> Evaluation:
    """`personalize` needs each gain to be positive at one-sided 2.5%. A fit is then graded."""
    study, rows = scored.study, held.row
    scale, units = study.outcome.scale, study.units.take(rows)
    net = {label: choice.net for label, choice in fixed.items()}
    gains = {label: scale.gain(units.mean(held.net - net[label][rows])) for label in fixed}
    means = {label: choice_mean(scored, c.arms, c.value) for label, c in fixed.items()}
    costs = {label: study.units.mean(choice.cost).value for label, choice in fixed.items()}
    best, *others = _best_first(study, fixed, means, costs)
    leads = {k: (means[best] - means[k]).rescaled(1, costs[k] - costs[best]) for k in others}
    rivals = tuple(label for label in others if leads[label].interval(len(others)).low <= 0)
    # Whichever rival was luckiest is called best, so the gain over it may be larger than it looks.
    over_best = scale.gain(units.mean(held.net - net[best][rows]), comparisons=1 + len(rivals))
    gains[best] = replace(gains[best], high=over_best.high)
    # For a rule that moves half of the people from the best choice to the next best.
    spread = scale.gain(units.mean((net[best] - net[(others or [best])[0]])[rows])).se
    # Seat limits make those two choices alike, and then the rule that was tested is the noisier.
    error = max(spread / 2**0.5, gains[best].se)
    observed, current = scored.response[rows], scored.response.copy()
    for stage in study.stages:
        current[stage.reached] -= arm_prices(study, stage)[stage.arm[stage.reached]]
    # A gain within rounding error of 0 has an error just as small, and proves nothing.
    least = 1e-9 * abs(scale.factor) * float(np.std(observed))
    proven = causal and all(gain.low > least for gain in gains.values())
    rule_mean, current_mean = rule_and_current(scored, held)
    over_current = units.mean(held.net - current[rows])
    verdict = Verdict(
        verdict="personalize" if proven else "no_proven_gain",
        causal=causal,
        held_out=len(rows),
        rule=scale.value(rule_mean),
        current=scale.value(current_mean),
        values={
            k: scale.value(choice_mean(scored, c.arms, c.value, rows)) for k, c in fixed.items()
        },
        gains=gains,
        best_arm=best,
        rivals=rivals,
        gain_over_current=scale.gain(over_current.reaching_like(rule_mean - current_mean)),
        detectable_gain=ERRORS_FOR_POWER * error,
        randomized=all(stage.randomized for stage in study.stages),
    )
    return Evaluation(study, held, verdict, current, fixed[best])


def _best_first(
    study: Study, fixed: dict[str, Fixed], means: dict[str, Estimate], costs: dict[str, float]
) -> list[str]:
    net = np.array([means[label].value - costs[label] for label in fixed])
    # An interval, unlike a standard error, stays wide for an arm with no events.
    widths = np.array([(found := means[label].interval()).high - found.low for label in fixed])
    # What all choices share, such as the covariates' own spread, is no luck of any one.
    shared = study.units.mean(np.median([choice.value for choice in fixed.values()], axis=0)).se
    errors = np.sqrt(np.maximum((widths / 4) ** 2 - shared**2, (widths / 8) ** 2))
    merits = dict(zip(fixed, shrunken_merits(net, errors), strict=True))
    return sorted(fixed, key=lambda label: -merits[label])
