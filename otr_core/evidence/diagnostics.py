"""The tables that say how far a verdict can be trusted. `report/diagnostics.py` words them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from otr_core.basics.arrays import one_hot
from otr_core.basics.estimate import Interval
from otr_core.evidence import other_columns, sensitivity
from otr_core.evidence.arm_means import OutcomeShape
from otr_core.evidence.evaluation import Evaluation
from otr_core.evidence.overlap import Overlap, balance
from otr_core.evidence.ranking import Ranking
from otr_core.evidence.subgroups import risk_quarters, subgroup_effects
from otr_core.findings import Finding
from otr_core.findings.evidence import ControlFailed, UnusedConfounders
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.scoring.scores import Scores
from otr_core.tables.groups import grouping
from otr_core.tables.study import Stage, Study

WELL_BALANCED = 0.1  # standard deviations
LARGE_GAP = 0.25  # never fine, however small the study
MODEST_FACTOR = 0.1  # of the unexplained variation in both the arm and the outcome
WEAK_FACTOR = 0.03


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Those of one stage."""

    scored: ScoredStudy
    index: int  # from 0
    overlap: Overlap
    scores: Scores
    evaluation: Evaluation | None

    @property
    def study(self) -> Study:
        return self.scored.study

    @property
    def stage(self) -> Stage:
        return self.study.stages[self.index]

    @property
    def others(self) -> list[int]:
        return [arm for arm in range(len(self.stage.arms)) if arm != self.stage.reference]

    @cached_property
    def balance(self) -> pd.DataFrame:
        return balance(self.scored, self.index)

    def _gap_by_chance(self, size: float) -> float:
        """In standard deviations, about the widest gap that chance leaves in arms of this size."""
        comparisons = len(self.balance) * len(self.stage.arms) ** 2
        return float(np.sqrt(2 * np.log(10 * comparisons) * 2 / size))

    @property
    def tolerated_gap(self) -> float:
        """What a trial of this size would show, within fixed limits. Poor weights earn no slack."""
        in_a_trial = self._gap_by_chance(self.overlap.arms.people.min())
        return float(np.clip(in_a_trial, WELL_BALANCED, LARGE_GAP))

    @property
    def imbalance_by_chance(self) -> float:
        """A gap below this may be noise, given the weights and the clusters."""
        arm, cluster = self.scores.arm, self.scores.units.cluster
        clusters = min(len(np.unique(cluster[arm == each])) for each in np.unique(arm))
        return self._gap_by_chance(min(self.overlap.arms.effective_size.min(), clusters))

    def ranking(self, arm: int, over: int) -> Ranking | None:
        if self.evaluation is None or not len(self.evaluation.held.stages[self.index].row):
            return None
        return self.evaluation.ranking(arm, over, self.index + 1)

    @cached_property
    def ranking_tests(self) -> pd.DataFrame:
        """A row per arm against the reference, if anyone was held out; Bonferroni's p-values."""
        rows = []
        for arm in self.others:
            if ranking := self.ranking(arm, self.stage.reference):
                areas = (ranking.scale.gain(ranking.area(t)).estimate for t in ("autoc", "qini"))
                p_value = min(ranking.p_value() * len(self.others), 1.0)
                rows.append((self.stage.arms[arm], *areas, p_value))
        return pd.DataFrame(rows, columns=["arm", "autoc", "qini", "p_value"])

    @property
    def clearest_pair(self) -> tuple[int, int]:
        """The arm whose benefit was ranked best, and the reference."""
        return self.others[self.ranking_tests.p_value.argmin()], self.stage.reference

    def subgroups(self, column: str | None = None) -> pd.DataFrame:
        """Benefit by the groups of any column, or else by quarter of baseline risk."""
        study, groups = self.study, risk_quarters(self.scores, self.stage.reference)
        if column is not None:
            source = replace(study.whole, rows=self.scores.units.row)
            groups = grouping(*source.input(column))
        tables = 1 + len({*study.spec.subgroups, column} - {None})
        return subgroup_effects(self.scores, self.stage, study.outcome.scale, groups, tables)

    @cached_property
    def subgroup_tables(self) -> dict[str | None, pd.DataFrame]:
        return {column: self.subgroups(column) for column in (None, *self.study.spec.subgroups)}

    @cached_property
    def covariate_strengths(self) -> pd.DataFrame:
        """For the proven contrast that is easiest to lose, or else for the first."""
        names = self.stage.encoder.names[: self.stage.covariates]
        needed = self.robustness.to_lose_proof.to_numpy()[: len(self.others)]
        arm = self.others[np.argmin(np.where(needed > 0, needed, np.inf))]
        return sensitivity.covariate_strengths(self.scores, names, (arm, self.stage.reference))

    @property
    def plausible_strength(self) -> float | None:
        """Of a hidden factor. None where the covariates are too weak to be a yardstick."""
        strongest = float(max(self.covariate_strengths.strength, default=0))
        return max(strongest, MODEST_FACTOR) if strongest >= WEAK_FACTOR else None

    @cached_property
    def unused_confounders(self) -> tuple[str, ...]:
        if self.index or self.stage.randomized:
            return ()
        return other_columns.unused_confounders(self.study, self.scores)

    def negative_control(self, column: str) -> pd.DataFrame:
        """The arms' apparent effects on a column that they cannot change."""
        return other_columns.negative_control(self.study, self.stage, self.scores, column)

    @cached_property
    def named_control(self) -> pd.DataFrame | None:
        column = self.study.spec.negative_control
        return self.negative_control(column) if column else None

    @property
    def control_findings(self) -> list[Finding]:
        table = self.named_control
        failed = table is not None and ((table.low > 0) | (table.high < 0)).any()
        return [ControlFailed(str(self.study.spec.negative_control))] if failed else []

    @property
    def findings(self) -> list[Finding]:
        unused = [UnusedConfounders(self.unused_confounders)] if self.unused_confounders else []
        return [*self.control_findings, *unused]

    @cached_property
    def robustness(self) -> pd.DataFrame:
        """For each contrast and the rule's gain: the robustness value of the estimate, and of the
        interval's end nearest to 0."""
        scores, stage, scale = self.scores, self.stage, self.study.outcome.scale
        identity, claims, shape = np.eye(scores.arms), [], OutcomeShape.of(scores)

        def add(claim: str, found: Interval, bias_scale: float) -> None:
            sizes = abs(found.estimate), max(found.low, -found.high, 0)
            unit = abs(scale.factor) * bias_scale or np.inf
            values = [sensitivity.robustness_value(size / unit) for size in sizes]
            claims.append((claim, found.estimate, *values))

        for arm in self.others:
            contrast = identity[arm] - identity[stage.reference]
            found = scale.contrast(
                shape.arm_mean(scores, arm) - shape.arm_mean(scores, stage.reference)
            )
            label = f"{stage.arms[arm]} against {stage.arms[stage.reference]}"
            add(label, found, sensitivity.bias_scale(scores, contrast))
        tested = self.evaluation
        if tested and len(self.study.stages) == 1 and tested.verdict.gain_over_best_arm.se:
            advised, verdict = tested.held.stages[0], tested.verdict
            contrast = one_hot(advised.chosen, scores.arms) - identity[tested.best.arms[0]]
            bias_scale = sensitivity.bias_scale(scores, contrast, advised.row)
            add(f"The rule against {verdict.best_arm}", verdict.gain_over_best_arm, bias_scale)
        return pd.DataFrame(
            claims, columns=["claim", "estimate", "robustness_value", "to_lose_proof"]
        )
