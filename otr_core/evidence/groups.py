"""Whom the rule serves badly: its errors, advice and held-out gain within each group."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.estimate import Estimate
from otr_core.basics.units import Units
from otr_core.evidence.evaluation import Evaluation
from otr_core.evidence.other_columns import columns_in_use, comes_later
from otr_core.findings import Finding
from otr_core.findings.evidence import (
    GroupGap,
    GroupsComeLater,
    GroupsTooSmall,
    GroupWorseOff,
    Span,
)
from otr_core.rules.stage import Decision
from otr_core.scoring.scores import Scores
from otr_core.tables.groups import Grouping

FEWEST_HELD_OUT = 30  # people, or clusters where there are any
FEWEST_FOLLOWING = 5  # held-out people who got the arm that the rule advises

MEASURES = {
    "training_error": "Prediction error, training rows",
    "held_out_error": "Prediction error, held-out rows",
    "effect_error": "Effect error (at least)",
    "gain_over_current": "Gain over current practice",
    "gain_over_best_arm": "Gain over the best single choice",
    "share": "Share advised",
    "share_given": "Share who got",
}
VERDICTS = {
    "too_small": "Too small to judge",
    "not_causal": "No causal verdict",
    "worse": "Would do worse than now",
    "unclear": "No clear change from now",
    "better": "Would do better than now",
}


@dataclass(frozen=True, eq=False)
class Audit:
    """Errors are root mean squares; they and the gains are in the outcome's units.

    A group that is too small to judge has shares, and no other measures.
    """

    column: str
    groups: pd.DataFrame  # group, people, held_out, verdict (a key of VERDICTS)
    measures: pd.DataFrame  # group, measure (a key of MEASURES), arm, estimate, low, high
    # Each group minus the largest, `against`. Intervals hold for all groups of a measure at once.
    gaps: pd.DataFrame  # group, against, measure, arm, estimate, low, high, differs
    findings: tuple[Finding, ...]
    counts: dict[str, Ints]  # for each of the two shares, (groups, arms) people

    def summary(self) -> dict[str, Any]:
        tables = {"groups": self.groups, "measures": self.measures, "gaps": self.gaps}
        records = {name: table.to_dict("records") for name, table in tables.items()}
        return {"column": self.column, **records, "findings": [f.note for f in self.findings]}


class Audited(NamedTuple):
    """What the audit reads: one stage of a fit, and the test of the whole rule."""

    evaluation: Evaluation
    stage: int  # from 0
    scores: Scores
    decision: Decision  # of the final rule, on its training rows


class Measured(NamedTuple):
    """A mean, shown as it is or, for a mean square, as its root."""

    mean: Estimate
    squared: bool = False

    def interval(self, comparisons: int = 1) -> Floats:
        found = self.mean.interval(comparisons)
        ends = np.array([found.estimate, found.low, found.high])
        return np.sqrt(ends.clip(0)) if self.squared else ends

    def minus(self, other: "Measured", comparisons: int) -> Floats:
        if not self.squared:
            return Measured(self.mean - other.mean).interval(comparisons)
        # Roots have lopsided intervals, so each end combines the two reaches that point its way.
        (mine, low, high), (its, its_low, its_high) = (
            each.interval(comparisons) for each in (self, other)
        )
        below, above = np.hypot(mine - low, its_high - its), np.hypot(high - mine, its - its_low)
        return mine - its + np.array([0, -below, above])


def audit_groups(audited: Audited, groups: Grouping) -> Audit:
    """`groups` covers all rows of the study."""
    tested = audited.evaluation
    study, code = tested.study, groups.code[tested.study.stages[audited.stage].reached]
    sizes, arms = np.bincount(code), audited.scores.arms
    later = groups.name not in columns_in_use(study) and comes_later(
        study, groups.code.astype(np.float64)
    )
    causal = tested.verdict.causal and not later
    present = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    comparisons, against = max(len(present) - 1, 1), groups.labels[present[0]]
    described, measures, gaps, largest = [], [], [], None
    for number in present:
        label, inside = groups.labels[number], groups.code == number
        found = dict(_measures(audited, inside))
        largest = found if largest is None else largest
        held = int(inside[tested.held.stages[audited.stage].row].sum())
        described.append((label, int(sizes[number]), held, _verdict(found, causal)))
        for key, measured in found.items():
            ends = measured.interval()
            measures.append((label, *key, *(ends.clip(0, 1) if key[1] else ends)))
            if found is not largest and key in largest and described[-1][-1] != "too_small":
                gap, low, high = measured.minus(largest[key], comparisons)
                gaps.append((label, against, *key, gap, low, high, bool(low > 0 or high < 0)))

    def table(rows: list[Any], *columns: str) -> pd.DataFrame:
        in_order = sorted(rows, key=lambda row: groups.labels.index(row[0]))
        return pd.DataFrame(in_order, columns=["group", *columns])

    estimated = ("measure", "arm", "estimate", "low", "high")
    tables = (
        table(described, "people", "held_out", "verdict"),
        table(measures, *estimated),
        table(gaps, "against", *estimated, "differs"),
    )
    counts = {
        name: np.array([np.bincount(arm[code == n], minlength=arms) for n in np.sort(present)])
        for name, arm in (("share", audited.decision.arm), ("share_given", audited.scores.arm))
    }
    findings = _findings(groups.name, study.outcome.scale.kind == "probability", *tables)
    raised = [GroupsComeLater(groups.name)] if later else findings
    labels = study.whole.wording.labels
    return Audit(groups.name, *tables, tuple(each.labelled(labels) for each in raised), counts)


def _measures(audited: Audited, inside: Bools) -> Iterator[tuple[tuple[str, str], Measured]]:
    """For the people `inside`, each measure and arm with its estimate."""
    tested, study, scores = audited.evaluation, audited.evaluation.study, audited.scores
    stage, advised = study.stages[audited.stage], tested.held.stages[audited.stage]
    unit, trained = abs(study.outcome.scale.factor), np.flatnonzero(inside[stage.reached])
    units, chosen = scores.units.take(trained), audited.decision.arm[trained]
    given = scores.arm[trained]
    for arm, label in enumerate(stage.arms):
        yield ("share", label), Measured(units.mean(1.0 * (chosen == arm)))
        yield ("share_given", label), Measured(units.mean(1.0 * (given == arm)))

    held = np.flatnonzero(inside[advised.row])
    rows = np.searchsorted(np.arange(len(study))[stage.reached], advised.row[held])
    units, following = scores.units.take(rows), advised.chosen[held] == scores.arm[rows]
    if units.clusters < FEWEST_HELD_OUT or following.sum() < FEWEST_FOLLOWING:
        return
    for name, some, predicted in (
        ("training_error", trained, audited.decision.response[trained]),
        ("held_out_error", rows, advised.predicted[held]),
    ):
        error = scores.response[some] - predicted[np.arange(len(some)), scores.arm[some]]
        if not np.isnan(error).any():  # a check has no training rows, and perhaps no predictions
            yield (name, ""), Measured(scores.units.take(some).mean((unit * error) ** 2), True)

    def effects(values: Floats) -> Floats:
        return unit * np.delete(values - values[:, [stage.reference]], stage.reference, axis=1).T

    sources = advised.doubly_robust[held], advised.predicted[held], scores.predictions[rows]
    if not np.isnan(advised.predicted).any():
        yield ("effect_error", ""), Measured(effect_error(units, *map(effects, sources)), True)
    counted = np.flatnonzero(inside[tested.held.row])
    rows, net = tested.held.row[counted], tested.held.net[counted]
    units = study.units.take(rows)
    for name, other in ("current", tested.current), ("best_arm", tested.best.net):
        gain = units.mean(unit * (net - other[rows]))
        yield (f"gain_over_{name}", ""), Measured(gain)


def effect_error(units: Units, observed: Floats, predicted: Floats, rival: Floats) -> Estimate:
    """A lower bound on the mean squared error of `predicted` effects; all are (contrasts, rows).

    `observed` − `predicted` is the error plus noise. The estimand is the mean square of the error's
    projection on a constant, the prediction and a rival's prediction. Multiplying each row by what
    other clusters predict for it keeps the noise from counting as error.
    """
    products, influence = np.zeros((2, len(units)))
    for miss, mine, other in zip(observed - predicted, predicted, rival, strict=True):
        design = np.c_[np.ones(len(miss)), np.c_[mine, other] / (np.abs([mine, other]).max() or 1)]
        values, vectors = np.linalg.eigh(design.T @ (design * units.weight[:, None]))
        kept = values > 1e-9 * values.max()
        whitened = design @ vectors[:, kept] / np.sqrt(values[kept])
        pulls = whitened * (units.weight * miss)[:, None]
        own = np.stack([np.bincount(units.cluster, pull)[units.cluster] for pull in pulls.T], 1)
        expected = (whitened * (pulls.sum(0) - own)).sum(1)
        products += miss * expected / len(observed)
        influence += (2 * miss - expected) * expected / len(observed)
    return units.estimate(units.mean(products).value, influence - units.mean(influence).value)


def _verdict(found: dict[tuple[str, str], Measured], causal: bool) -> str:
    if (gain := found.get(("gain_over_current", ""))) is None:
        return "too_small"
    if not causal:
        return "not_causal"
    _, low, high = gain.interval()
    return "worse" if high < 0 else "better" if low > 0 else "unclear"


def _findings(
    column: str, in_100: bool, groups: pd.DataFrame, measures: pd.DataFrame, gaps: pd.DataFrame
) -> Iterator[Finding]:
    harmed = measures.group.isin(groups.group[groups.verdict == "worse"])
    for row in measures[harmed & (measures.measure == "gain_over_current")].itertuples():
        yield GroupWorseOff(column, row.group, Span(row.estimate, row.low, row.high, in_100))
    # A gap in prediction error is none of these: it follows from any difference in base rates.
    for row in gaps[(gaps.measure == "effect_error") & gaps.differs].itertuples():
        worse, better = (row.group, row.against)[:: 1 if row.estimate > 0 else -1]
        low, high = sorted([abs(row.low), abs(row.high)])
        yield GroupGap(column, worse, better, Span(abs(row.estimate), low, high, in_100))
    if small := tuple(groups.group[groups.verdict == "too_small"]):
        yield GroupsTooSmall(column, small, FEWEST_HELD_OUT, FEWEST_FOLLOWING)
