"""Further outcomes under the same arms and the same advice, and the harms that they show."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from otr_core.analysis.adjustment import Adjustment
from otr_core.basics.arrays import Ints
from otr_core.basics.estimate import Estimate
from otr_core.basics.lopsided import Followers
from otr_core.basics.run import Run
from otr_core.evidence.arm_means import OutcomeShape
from otr_core.evidence.evaluation import Evaluation
from otr_core.evidence.ratios import ratios
from otr_core.findings.harms import AdviceHarms
from otr_core.learners.registry import method_and_options
from otr_core.policy.narrowing import learn_on
from otr_core.rules.fitted import FurtherModel
from otr_core.rules.outcome import Scale
from otr_core.rules.rule import Rule
from otr_core.scoring.crossfit import score_like
from otr_core.tables.study import Outcome


def rescored(adjustment: Adjustment, outcome: Outcome, run: Run) -> Adjustment:
    """The same people and arms, with another outcome."""
    whole = adjustment.whole
    # A user's outcome model was chosen for the main outcome, which may be of another kind.
    whole = replace(whole, estimators=replace(whole.estimators, outcome=None))
    scored = score_like(whole, replace(whole.study, outcome=outcome, further=()), run)
    return replace(adjustment, scored=(scored,), untrimmed=None)


@dataclass(frozen=True, eq=False)
class Further:
    adjustment: Adjustment  # of this outcome
    row: Ints  # the people on whom the advice is judged
    chosen: Ints  # (people,) their advice
    is_weighed: bool  # into the choice

    @property
    def outcome(self) -> Outcome:
        return self.adjustment.whole.study.outcome

    @property
    def scale(self) -> Scale:
        return self.outcome.scale

    @cached_property
    def means(self) -> dict[str, Estimate]:
        return self.adjustment.arm_means()

    @cached_property
    def advised(self) -> Estimate:
        return self._mean(self.chosen)

    def _mean(self, arm: Ints) -> Estimate:
        scored, row = self.adjustment.whole, self.row
        scores, units = scored.last, scored.study.units.take(row)
        followed = (scores.arm[row] == arm) * scored.completeness[row]
        followers = Followers.of(
            units.weight * followed / scores.propensities[row, arm], units.cluster
        )
        return OutcomeShape.of(scores).around(units.mean(scores.doubly_robust[row, arm]), followers)

    def harms(self) -> Iterator[AdviceHarms]:
        """The single arm that most clearly beats the advice on this outcome, if any does."""
        if self.is_weighed or self.adjustment.overlap[0].fails:
            return
        losses = {
            label: self.scale.gain(self._mean(np.full(len(self.row), arm)) - self.advised)
            for arm, label in enumerate(self.adjustment.whole.study.stages[0].arms)
            if (self.chosen != arm).any()
        }
        than, loss = max(losses.items(), key=lambda pair: pair[1].low)
        if loss.low > 0:
            yield AdviceHarms(self.scale.name, than, loss, self.scale.kind == "probability")

    def model(self, method: str, run: Run) -> FurtherModel:
        """For one person's figures. They are shrunken, unless the rule is a plain regression."""
        whole = self.adjustment.whole
        stage, order = whole.study.stages[0], whole.study.stages[0].arms_as_they_appear()
        learner, options = method_and_options("q" if method == "q" else "auto", {})
        model = learn_on(stage.usable, learner, whole.last.with_arms(order), options, run)
        return FurtherModel(self.scale, model.with_arms(np.argsort(order)))

    def summary(self, reference: str) -> dict[str, Any]:
        scale, means = self.scale, self.means
        return {
            "outcome": scale.name,
            "better": scale.better,
            "arms": {arm: scale.value(mean) for arm, mean in means.items()},
            "contrasts": {
                arm: scale.contrast(mean - means[reference])
                for arm, mean in means.items()
                if arm != reference
            },
            "ratios": ratios(self.outcome, means, reference),
            "advised": scale.value(self.advised),
        }


def further_outcomes(
    adjustment: Adjustment, rule: Rule, evaluation: Evaluation | None, run: Run
) -> tuple[Further, ...]:
    """Advice that differs between people is judged on those held out, where there are any."""
    study = adjustment.whole.study
    if not study.further:
        return ()
    if evaluation is not None and evaluation.verdict.advice != "one_arm":
        row, chosen = evaluation.held.row, evaluation.held.stages[0].chosen
    else:
        row, chosen = np.arange(len(study)), rule.stage().decide(study.stages[0].rule_x).arm
    weighed = [bool(each.weight) for each in study.spec.also]
    # Ahead of those comes the competing event, or the main outcome without the weighted ones.
    weighed = [any(weighed)] * (len(study.further) - len(weighed)) + weighed
    return tuple(
        Further(rescored(adjustment, outcome, run), row, chosen, is_weighed)
        for outcome, is_weighed in zip(study.further, weighed, strict=True)
    )
