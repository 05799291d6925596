"""Tests a rule that already exists on new outcomes. Every row is held out from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.analysis.groundwork import Groundwork, lay_groundwork
from otr_core.analysis.outsiders import Outsider, WrittenRule, saved_outsider, written_outsider
from otr_core.basics.errors import InputError
from otr_core.basics.run import Progress, Run
from otr_core.basics.spec import Spec
from otr_core.columns import find_column
from otr_core.evidence.comparators import fixed_choices
from otr_core.evidence.held_out import HeldOut, advise_block
from otr_core.evidence.ranking import Ranking
from otr_core.evidence.subgroups import SMALLEST_GROUP
from otr_core.evidence.value import judge
from otr_core.findings import Finding
from otr_core.findings.evidence import NoCluster, SeenBefore
from otr_core.rules.drift import drift
from otr_core.rules.outcome import Scale
from otr_core.rules.rule import Rule
from otr_core.rules.verdict import Verdict
from otr_core.tables.mapping import build_study
from otr_core.tables.mistakes import filters_on_ids
from otr_core.tables.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class RuleCheck:
    study: Study
    held: HeldOut
    verdict: Verdict
    findings: tuple[Finding, ...]
    predicts: bool  # a rule written by hand does not

    def __repr__(self) -> str:
        return f"RuleCheck({len(self.study):,} people: {self.headline})"

    @property
    def scale(self) -> Scale:
        return self.study.outcome.scale

    @property
    def for_whom(self) -> str:
        """How far a single choice reaches: it is held to the rule's own limits."""
        limited = self.study.spec.capacity or self.study.spec.forbid
        return "wherever possible" if limited else "for everyone"

    @property
    def headline(self) -> str:
        if SeenBefore() in self.findings:
            return "No verdict: the rule was learned from these people"
        if not self.verdict.causal:
            return self.verdict.headline
        if self.verdict.verdict == "personalize":
            return "The rule beats every single choice on these people"
        worse = self.verdict.gain_over_best_arm.high < 0
        found = "The rule does worse" if worse else "The rule is not proven better"
        return f"{found} than “{self.verdict.best_arm}” {self.for_whom}"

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
        units = self.study.units.take(advised.row)
        tables = {
            label: Ranking.of(advised, units, self.scale, arm, known.reference).groups()
            for arm, label in enumerate(known.arms)
            if arm != known.reference and not np.isnan(advised.predicted[:, arm]).any()
        }
        return pd.concat(tables, names=["arm", None]).reset_index("arm").reset_index(drop=True)

    @property
    def predicted(self) -> float | None:
        """The mean outcome that the rule itself expected for these people."""
        first = self.held.stages[0]
        expected = self.scale.outcomes(first.predicted[np.arange(len(first.row)), first.chosen])
        return (
            float(np.average(expected, weights=self.study.units.weight)) if self.predicts else None
        )

    def shares(self, stage: int = 1) -> dict[str, float]:
        advised, arms = self.held.stages[stage - 1], self.study.stages[stage - 1].arms
        totals = np.bincount(advised.chosen, self.study.units.weight[advised.row], len(arms))
        return dict(zip(arms, (totals / totals.sum()).tolist(), strict=True))

    def summary(self) -> dict[str, Any]:
        """Everything in JSON-ready form; docs/handover.md lists the keys."""
        stages = []
        for number in range(1, len(self.study.stages) + 1):
            lines, leads = self.calibration(number), self.advantages(number).to_dict("records")
            calibration = [] if lines is None else lines.to_dict("records")
            stages.append(
                {"shares": self.shares(number), "advantages": leads, "calibration": calibration}
            )
        summary = {
            "headline": self.headline,
            "rows": {"read": len(self.study.table), "used": len(self.study)},
            "outcome": self.scale.name,
            **structs.asdict(self.verdict),
            "gain_over_best_arm": self.verdict.gain_over_best_arm,
            "predicted": self.predicted,
            "stages": stages,
            "findings": [finding.note for finding in self.findings],
        }
        return msgspec.json.decode(msgspec.json.encode(summary, enc_hook=np.generic.item))


def check_rule(
    rule: Rule | WrittenRule | dict[str, Any],
    table: pd.DataFrame,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> RuleCheck:
    """A rule's value, gain and calibration on a table of new cases with their outcomes.

    The settings are those of `fit`. A saved rule brings its own, which these override.
    """
    if not isinstance(rule, Rule | WrittenRule):
        rule = WrittenRule.of(rule)
    spec = question_for(rule, table, **settings)
    run = Run(spec.seed, progress, message="Checking the rule")
    ground = lay_groundwork(build_study(table, spec), None, run.part(0, 0.9))
    study = ground.whole.study
    if isinstance(rule, WrittenRule):
        outsiders, notes = [written_outsider(rule, study)], []
    else:
        outsiders = [saved_outsider(rule, study, index) for index in range(len(study.stages))]
        notes = _notes(rule, study)
    return _tested(ground, outsiders, notes, isinstance(rule, Rule), run.part(0.9, 1))


def question_for(rule: Rule | WrittenRule, table: pd.DataFrame, **settings: Any) -> Spec:
    """The settings of a check on this table."""
    given = {name: value for name, value in settings.items() if value is not None}
    given["evaluate"] = False
    if isinstance(rule, WrittenRule):
        spec = Spec.build(**given)
        if spec.stages or spec.forbid or spec.capacity:
            raise InputError("A written rule is for one decision, without `forbid` or `capacity`.")
        # What the rule looks at is likely to have swayed past decisions too.
        return spec.changed(
            covariates=list(dict.fromkeys([*(spec.covariates or ()), *rule.columns]))
        )
    if (asked := rule.question) is None:
        raise InputError("This rule does not say what it was learned for. Fit it again.")
    optional = {role: getattr(asked, role) for role in ("id", "cluster", "weight")}
    kept: dict[str, Any] = {
        role: None for role, name in optional.items() if not _holds(table, name)
    }
    kept["where"] = [condition for condition in asked.where if _holds(table, condition.column)]
    for setting in ("kinds", "recode"):
        kept[setting] = {k: v for k, v in getattr(asked, setting).items() if _holds(table, k)}
    spec = asked.changed(**kept | given)
    if spec.better != asked.better or len(spec.decisions) != len(rule.stages):
        raise InputError(
            f"This rule makes {len(rule.stages)} decision(s), for an outcome where {asked.better} "
            "is better. A check cannot change that."
        )
    return spec


def question_to_keep(study: Study) -> Spec:
    """What a saved rule remembers, so that it can be checked later.

    How these people were assigned says nothing of the next, and a filter on IDs would name some.
    """
    spec, horizon = study.spec, study.outcome.horizon
    return spec.changed(
        **dict.fromkeys(
            ["propensity", "group", "subgroups", "options", "compare", "rule_covariates"]
        ),
        stages=[structs.replace(stage, propensity=None) for stage in spec.stages],
        where=[condition for condition in spec.where if condition not in filters_on_ids(spec)],
        horizon=horizon if math.isfinite(horizon) else None,
    )


def _holds(table: pd.DataFrame, name: str | None) -> bool:
    try:
        return name is not None and find_column(table, name) is not None
    except InputError:
        return False


def _notes(rule: Rule, study: Study) -> list[Finding]:
    notes: list[Finding] = list(drift(rule.stage(), rule.rows, study.table.iloc[study.units.row]))
    before = rule.question and rule.question.cluster
    if before and not study.spec.cluster:
        notes.append(NoCluster(before))
    now = {column.name: column for column in study.stages[0].encoder.inputs}
    alike = [
        math.isclose(old.mean, now[old.name].mean) and old.shares == now[old.name].shares
        for old in rule.stage().encoder.inputs
        if old.name in now
    ]
    return notes + [SeenBefore()] * (len(study) == rule.rows and bool(alike) and all(alike))


def _tested(
    ground: Groundwork,
    outsiders: Sequence[Outsider],
    notes: list[Finding],
    predicts: bool,
    run: Run,
) -> RuleCheck:
    study = ground.whole.study
    stages = tuple(
        each.shown_to(stage) for each, stage in zip(outsiders, study.stages, strict=True)
    )
    scored = replace(ground.whole, study=replace(study, stages=stages))
    held = advise_block(scored, outsiders, slice(0, len(study)), 1, run)
    findings = [
        *notes,
        *(f for overlap in ground.overlap for f in overlap.findings),
        *study.findings,
    ]
    sound = not any(finding.severity == "serious" for finding in findings)
    verdict = judge(scored, held, fixed_choices(scored, outsiders, run), sound)
    return RuleCheck(study, held, verdict, tuple(findings), predicts)
