"""A fitted rule with the evidence around it. Stages are numbered from 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.analysis.adjustment import Adjustment
from otr_core.analysis.benefit import Benefit
from otr_core.analysis.further import Further
from otr_core.basics.arrays import Floats
from otr_core.basics.errors import InputError
from otr_core.basics.estimate import Estimate
from otr_core.evidence.arm_means import choice_mean
from otr_core.evidence.budget import budget_curves
from otr_core.evidence.coefficients import coefficient_table
from otr_core.evidence.comparators import Fixed, sequence_label
from otr_core.evidence.diagnostics import Diagnostics
from otr_core.evidence.evaluation import Evaluation, arm_shares
from otr_core.evidence.grading import best_uncapped
from otr_core.evidence.groups import Audit, Audited, audit_groups
from otr_core.evidence.held_out import HeldOut
from otr_core.evidence.leaves import TreeEvidence
from otr_core.evidence.programs import ProgramEvidence
from otr_core.evidence.survival import survival_curves
from otr_core.findings import Finding
from otr_core.findings.rule import ArmClosed, Kept
from otr_core.policy.backward import arm_capacity, arm_costs, stage_capacity
from otr_core.policy.population import OUTSIDE
from otr_core.policy.single_arm import single_arm_stage
from otr_core.rules.rule import Rule
from otr_core.rules.stage import Decision
from otr_core.scoring.scores import Scores
from otr_core.tables.groups import grouping
from otr_core.tables.mapping import check_groups
from otr_core.tables.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    rule: Rule
    adjustment: Adjustment
    scores: tuple[Scores, ...]  # per stage, what the rule was learned from
    fixed: dict[str, Fixed]
    evaluation: Evaluation | None  # absent with evaluate=False
    by_method: dict[str, HeldOut]  # of each method that was tested
    further: tuple[Further, ...] = ()

    def __repr__(self) -> str:
        rule = self.rule
        return f"{type(self).__name__}({rule.method}, {rule.rows:,} people: {rule.headline})"

    @property
    def study(self) -> Study:
        return self.adjustment.whole.study

    def people(self, stage: int = 1) -> Floats:
        """The coded training rows that reached a stage, as its rule reads them."""
        return self.study.stages[stage - 1].rule_x[self.study.stages[stage - 1].reached]

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        """Per stage, the final rule's decisions for `people(stage)`."""
        return tuple(s.decide(self.people(n)) for n, s in enumerate(self.rule.stages, 1))

    @cached_property
    def diagnostics(self) -> tuple[Diagnostics, ...]:
        """Per stage."""
        whole, overlap = self.adjustment.whole, self.adjustment.overlap
        stages = enumerate(zip(overlap, self.scores, strict=True))
        return tuple(Diagnostics(whole, index, *own, self.evaluation) for index, own in stages)

    @cached_property
    def trees(self) -> tuple[TreeEvidence | None, ...]:
        """Per stage, its leaves and their stability, where the rule is one readable tree."""
        stages = enumerate(zip(self.rule.stages, self.scores, strict=True))
        return tuple(TreeEvidence.of(self.study, i, self.rule.method, *own) for i, own in stages)

    @cached_property
    def programs(self) -> ProgramEvidence | None:
        return ProgramEvidence.of(self.study, self.scores[0])

    def audit(self, column: str, stage: int = 1) -> Audit | None:
        """How the rule serves the groups of any column; None with evaluate=False."""
        if self.evaluation is None:
            return None
        study, index = self.study, stage - 1
        source = study.source
        check_groups(source, study.spec, [column])
        audited = Audited(
            self.evaluation.as_advised(), index, self.scores[index], self.decisions[index]
        )
        return audit_groups(audited, grouping(*source.input(column)))

    @cached_property
    def groups(self) -> Audit | None:
        """The audit by the `group` column, if there is one."""
        return None if self.study.spec.group is None else self.audit(self.study.spec.group)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        found = [*self.adjustment.findings, *self.study.findings, *self.diagnostics[0].findings]
        found += self.harms
        found += [Kept(note) for stage in self.rule.stages for note in stage.model.notes]
        found += self.groups.findings if self.groups else ()
        for stage in self.rule.stages:
            for bar in (
                bar for bar in stage.bars if bar.learned and bar.when and bar.reason != OUTSIDE
            ):
                columns = tuple(dict.fromkeys(condition.column for condition in bar.when))
                found.append(ArmClosed(stage.arms[bar.arm], bar.reason, columns))
        once = {finding.message: finding for finding in found}.values()
        return tuple(sorted(once, key=lambda f: ("serious", "warning", "info").index(f.severity)))

    @property
    def harms(self) -> list[Finding]:
        return [harm for further in self.further for harm in further.harms()]

    @cached_property
    def benefit(self) -> Benefit:
        if len(self.study.stages) > 1:
            raise InputError("Benefit by risk and by subgroup is for studies with one decision.")
        return Benefit(self.adjustment)

    def by_risk(self) -> pd.DataFrame:
        """Each arm against the reference, by quarter of baseline risk (1 is the lowest)."""
        return self.benefit.risk_table()

    def arm_means(self) -> dict[str, Estimate]:
        """The mean response had everyone got one arm, or one sequence; from all rows."""
        whole, stages = self.adjustment.whole, self.study.stages
        if len(stages) > 1:
            return {label: choice_mean(whole, c.arms, c.value) for label, c in self.fixed.items()}
        return self.adjustment.arm_means()

    @property
    def reference(self) -> str:
        """The label among `arm_means` with which the others are compared."""
        label = sequence_label(self.study, [stage.reference for stage in self.study.stages])
        return label if label in self.fixed else next(iter(self.fixed))

    def shares(self, stage: int = 1) -> dict[str, float]:
        """The share of the training people to whom the rule gives each arm."""
        arms, weight = self.rule.stage(stage).arms, self.scores[stage - 1].units.weight
        return arm_shares(arms, self.decisions[stage - 1].arm, weight)

    def agreement(self, stage: int = 1) -> float:
        """The share of people who already got their recommended arm."""
        scores = self.scores[stage - 1]
        return float(
            np.average(self.decisions[stage - 1].arm == scores.arm, weights=scores.units.weight)
        )

    def comparison(self) -> pd.DataFrame:
        """Each method's held-out value, and its paired gain over the first, on the same people."""
        rows, methods = [], self.by_method
        for name, held in methods.items():
            units, first = self.study.units.take(held.row), methods[self.study.spec.method]
            gain = self.rule.scale.gain(units.mean(held.net - first.net))
            value = self.rule.scale.value(units.mean(held.value)).estimate
            rows.append((name, name == self.rule.method, value, gain.estimate, gain.low, gain.high))
        return pd.DataFrame(rows, columns=["method", "chosen", "value", "gain", "low", "high"])

    def single_arm_rule(self) -> Rule:
        """The best arm, or sequence, for everyone to whom it is open. It ignores capped arms."""
        study, verdict = self.study, self.rule.verdict
        has_seats = (arm_capacity(study, study.stages[0]) < 1).any()
        label = verdict.best_arm if verdict and not has_seats else best_uncapped(study, self.fixed)
        best = self.fixed[label]
        stages = tuple(map(single_arm_stage, self.rule.stages, self.scores, best.arms))
        return structs.replace(
            self.rule, stages=stages, method="single_arm", further=(), verdict=None, short_trees={}
        )

    def coefficients(self, stage: int = 1) -> pd.DataFrame | None:
        """The coefficient table, if the method is `q` and its rule uses every covariate."""
        rule, known = self.rule.stage(stage), self.study.stages[stage - 1]
        if (
            self.rule.method != "q"
            or rule.model.linear is None
            or len(known.usable) < known.covariates
        ):
            return None
        scores = self.scores[stage - 1]
        return coefficient_table(
            rule.model.linear, rule, self.rule.scale, scores, self.people(stage)
        )

    def survival_curves(self, least_count: int = 0) -> pd.DataFrame | None:
        if self.study.outcome.event is None:
            return None
        advised = self.evaluation.held.stages[0] if self.evaluation else None
        return survival_curves(self.adjustment.whole, advised, least_count)

    def budget_curves(self) -> pd.DataFrame | None:
        """Gain against spending. Without costs, the spend is the share of people given a seat."""
        if self.evaluation is None or len(self.study.stages) > 1:
            return None
        study, stage, advised = self.study, self.study.stages[0], self.evaluation.held.stages[0]
        costs = arm_costs(study, stage) * abs(self.rule.scale.factor)
        capacity = stage_capacity(study, stage)
        seats = capacity if np.ptp(costs) and len(capacity.share) else None
        if not np.ptp(costs):
            capped = arm_capacity(study, stage) < 1
            seated = capped if capped.any() else np.arange(len(costs)) != stage.reference
            costs = seated.astype(np.float64)
        base = stage.reference if costs[stage.reference] == costs.min() else int(costs.argmin())
        allowed = self.rule.stages[0].allowed(self.people()[advised.row])
        units, scale = study.units.take(advised.row), self.rule.scale
        return budget_curves(advised, units, scale, allowed, costs - costs[base], base, seats)
