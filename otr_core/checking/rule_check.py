"""A given rule's `Evaluation` on a new table, every row of which is held out from it."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.analysis.adjustment import adjust
from otr_core.basics.errors import InputError
from otr_core.basics.run import Progress, Run
from otr_core.basics.spec import Spec
from otr_core.checking.given_rules import WrittenRule, saved_decisions, written_decisions
from otr_core.checking.new_cases import filters_for, new_cases
from otr_core.columns import Table
from otr_core.evidence.comparators import fixed_choices
from otr_core.evidence.evaluation import Evaluation, evaluate
from otr_core.evidence.groups import Audit, Audited, audit_groups
from otr_core.evidence.held_out import advise_block
from otr_core.evidence.seen_before import seen_before
from otr_core.findings import Finding
from otr_core.findings.evidence import NoCluster, SeenBefore
from otr_core.rules.drift import drift
from otr_core.rules.rule import Rule
from otr_core.rules.stage import Decision
from otr_core.steps.cells import holds
from otr_core.steps.lineage import reads
from otr_core.steps.running import Preparation, Tables
from otr_core.tables.mapping import build_study
from otr_core.tables.study import Study


@dataclass(frozen=True, eq=False, repr=False)
class RuleCheck(Evaluation):
    findings: tuple[Finding, ...]
    groups: Audit | None = None  # by the `group` column, at the first decision

    def __repr__(self) -> str:
        return f"RuleCheck({len(self.study):,} people: {self.headline})"

    @property
    def for_whom(self) -> str:
        """How far a single choice reaches: it is held to the rule's own limits."""
        limited = self.study.spec.capacity or self.study.spec.forbid
        return "wherever possible" if limited else "for everyone"

    @property
    def one_choice(self) -> str | None:
        """The single choice that the rule comes down to here. It is not compared with itself."""
        return next((label for label, gain in self.verdict.gains.items() if gain.se < 1e-12), None)

    @property
    def strongest_rival(self) -> str:
        gains = self.verdict.gains
        if self.verdict.best_arm != self.one_choice:
            return self.verdict.best_arm
        rivals = [label for label in gains if label != self.one_choice] or [self.one_choice]
        return min(rivals, key=lambda label: gains[label].estimate)

    @property
    def headline(self) -> str:
        if SeenBefore() in self.findings:
            return "No verdict: the rule was learned from these people"
        if not self.verdict.causal:
            return self.verdict.headline
        if self.verdict.verdict == "personalize":
            return "The rule beats every single choice on these people"
        others = (gain for label, gain in self.verdict.gains.items() if label != self.one_choice)
        if self.one_choice and all(gain.low > 0 for gain in others):
            return f"“{self.one_choice}” {self.for_whom} beats every other single choice"
        worse = self.verdict.gains[self.strongest_rival].high < 0
        found = "The rule does worse" if worse else "The rule is not proven better"
        return f"{found} than “{self.strongest_rival}” {self.for_whom}"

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
            "groups": self.groups and self.groups.summary(),
            "findings": [finding.note for finding in self.findings],
        }
        return msgspec.json.decode(msgspec.json.encode(summary, enc_hook=np.generic.item))


def check_rule(
    rule: Rule | WrittenRule | dict[str, Any],
    table: Tables,
    *,
    progress: Progress | None = None,
    **settings: Any,
) -> RuleCheck:
    """A rule's value, gain and calibration on a table of new cases with their outcomes.

    The settings are those of `fit`. A saved rule brings its own, which these override, and does
    its steps again on raw tables.
    """
    if not isinstance(rule, Rule | WrittenRule):
        rule = WrittenRule.of(rule)
    asked = rule.question if isinstance(rule, Rule) else None
    table = new_cases(asked, table, **settings)
    spec = question_for(rule, table, **settings)
    run = Run(spec.seed, progress, message="Checking the rule")
    adjustment = adjust(build_study(table, spec), None, run.part(0, 0.9))
    scored, study, run = adjustment.whole, adjustment.whole.study, run.part(0.9, 1)
    if isinstance(rule, WrittenRule):
        deciders, findings = [written_decisions(rule, study)], []
    else:
        deciders = [saved_decisions(rule, study, index) for index in range(len(study.stages))]
        findings = _differences(rule, study)
        if asked is not None and settings.get("where") is None:
            findings += filters_for(asked, table)[1]
    findings += [*adjustment.findings, *study.findings]
    causal = not any(finding.severity == "serious" for finding in findings)
    held = advise_block(scored, deciders, slice(0, len(study)), 1, run)
    evaluation = evaluate(scored, held, fixed_choices(scored, deciders, run), causal)
    groups = None
    if study.group is not None:
        arm, predicted = deciders[0].decide(np.arange(len(study)))
        scores = scored.scores(0, scored.response, run)
        audited = Audited(evaluation, 0, scores, Decision(arm, np.nan * predicted, predicted))
        groups = audit_groups(audited, study.group)
    return RuleCheck(**vars(evaluation), findings=tuple(findings), groups=groups)


def question_for(rule: Rule | WrittenRule, table: pd.DataFrame, **settings: Any) -> Spec:
    """The settings of a check on this table, which is prepared already."""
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
    kept["where"] = filters_for(asked, table)[0]
    kept["prepare"] = Preparation.of(table).asked
    for setting in ("kinds", "recode"):
        kept[setting] = {k: v for k, v in getattr(asked, setting).items() if _holds(table, k)}
    read = {name for step in kept["prepare"] for name in sum(reads(step), ())}
    kept["timing"] = {k: v for k, v in asked.timing.items() if k in read or _holds(table, k)}
    spec = asked.changed(**kept | given)
    if spec.better != asked.better or len(spec.decisions) != len(rule.stages):
        raise InputError(
            f"This rule makes {len(rule.stages)} decision(s), for an outcome where {asked.better} "
            "is better. A check cannot change that."
        )
    return spec


def _holds(table: pd.DataFrame, name: str | None) -> bool:
    return name is not None and holds(Table.of(table), name)


def _differences(rule: Rule, study: Study) -> list[Finding]:
    """How these people differ from those that the rule was learned from, or that they do not."""
    found: list[Finding] = list(
        drift(rule.stage(), rule.rows, study.whole.table.take(study.units.row))
    )
    before = rule.question and rule.question.cluster
    if before and not study.spec.cluster:
        found.append(NoCluster(before))
    now = {column.name: column for column in study.stages[0].encoder.inputs}
    alike = [
        math.isclose(old.mean, now[old.name].mean) and old.shares == now[old.name].shares
        for old in rule.stage().encoder.inputs
        if old.name in now
    ]
    if len(study) == rule.rows and alike and all(alike):
        return [*found, SeenBefore()]
    return found + seen_before(rule.sketch, study)
