"""Each arm against the reference within groups, as a difference and as a ratio."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from otr_core.basics.arrays import Bools, Floats
from otr_core.basics.estimate import Estimate
from otr_core.basics.rounding import roundest_between
from otr_core.evidence.arm_means import choice_mean
from otr_core.evidence.ratios import has_ratio, level, ratio
from otr_core.evidence.risk_model import BaselineRisk
from otr_core.evidence.subgroups import SMALLEST_GROUP
from otr_core.rules.encoder import Input
from otr_core.scoring.crossfit import ScoredStudy
from otr_core.tables.groups import FEW_VALUES, Grouping, grouping
from otr_core.tables.study import Outcome

QUARTERS = ("Lowest risk", "Second", "Third", "Highest risk")
LEEWAY = 0.06  # the share of people by which a cut may miss a quartile, to be round
COLUMNS = ["arm", "group", "people", "events", "with_reference", "with_arm"]
COLUMNS += ["benefit", "low", "high", "ratio", "ratio_low", "ratio_high"]


@dataclass(frozen=True, eq=False)
class GroupEffects:
    groups: Grouping
    # A row per group and arm but the reference. `people` and `events` count the whole group.
    table: pd.DataFrame
    # A row per arm: the p-values of "the same `benefit`" and "the same `ratio`" in every group.
    interaction: pd.DataFrame


def had_event(outcome: Outcome) -> Bools | None:
    """Who was seen to have it; None for an amount."""
    if outcome.event is not None:
        return outcome.event & (outcome.values <= outcome.horizon)
    if outcome.scale.kind == "number":
        return None
    return outcome.values == (outcome.scale.factor > 0)


def group_effects(scored: ScoredStudy, groups: Grouping) -> GroupEffects:
    """For one decision, with ordinary 95% intervals. A group that is too small has no estimate."""
    study, scores = scored.study, scored.last
    stage, outcome, scale = study.stages[0], study.outcome, study.outcome.scale
    events, rows, tests = had_event(outcome), [], []

    def mean(arm: int, who: Bools) -> Estimate:
        return choice_mean(scored, [arm], scores.doubly_robust[:, arm], who)

    for arm in (each for each in range(scores.arms) if each != stage.reference):
        pairs = []
        for code in np.unique(groups.code):
            who = groups.code == code
            row = [stage.arms[arm], groups.labels[code], int(who.sum())]
            row.append(np.nan if events is None else int(events[who].sum()))
            tried = np.bincount(scores.arm[who], minlength=scores.arms)[[arm, stage.reference]]
            if who.sum() >= SMALLEST_GROUP and tried.min() > 1:
                own, base = mean(arm, who), mean(stage.reference, who)
                gain = scale.gain(own - base)
                row += [scale.value(base).estimate, scale.value(own).estimate]
                row += [gain.estimate, gain.low, gain.high]
                if has_ratio(outcome):
                    own, base = level(outcome, own), level(outcome, base)
                    relative = ratio(own, base)
                    row += [relative.estimate, relative.low, relative.high]
                pairs.append((own, base))
            rows.append(row + [np.nan] * (len(COLUMNS) - len(row)))
        positive = [pair for pair in pairs if min(each.value for each in pair) > 0]
        logs = [_log(own) - _log(base) for own, base in positive] if has_ratio(outcome) else []
        differences = [own - base for own, base in pairs]
        tests.append((stage.arms[arm], _all_equal(differences), _all_equal(logs)))
    interaction = pd.DataFrame(tests, columns=["arm", "benefit", "ratio"])
    return GroupEffects(groups, pd.DataFrame(rows, columns=COLUMNS), interaction)


def _log(mean: Estimate) -> Estimate:
    return Estimate(float(np.log(mean.value)), mean.influence / mean.value, mean.clusters)


def _all_equal(effects: list[Estimate]) -> float:
    """Wald's test. Groups that share clusters are correlated through them."""
    if len(effects) < 2:
        return np.nan
    gaps = [effect - effects[0] for effect in effects[1:]]
    values, influence = np.array([g.value for g in gaps]), np.array([g.influence for g in gaps])
    return float(chdtrc(len(gaps), values @ np.linalg.pinv(influence @ influence.T) @ values))


def risk_groups(risk: BaselineRisk) -> Grouping:
    return Grouping("baseline risk", QUARTERS, risk.quarter)


def round_groups(column: Input, values: Floats) -> Grouping:
    """As `grouping`, but a number is cut at the roundest values near its quartiles."""
    known = values[~np.isnan(values)]
    if column.is_category or column.kind.startswith("date") or len(np.unique(known)) <= FEW_VALUES:
        return grouping(column, values)
    spans = np.quantile(known, np.add.outer([0.25, 0.5, 0.75], [-LEEWAY, LEEWAY]))
    cuts = sorted({roundest_between(low, high) for low, high in spans.tolist()})
    shown = [column.show(cut) for cut in cuts]
    between = [f"above {low}, up to {high}" for low, high in pairwise(shown)]
    labels = (f"up to {shown[0]}", *between, f"above {shown[-1]}", "(blank)")
    code = np.where(np.isnan(values), len(labels) - 1, np.searchsorted(cuts, values))
    return Grouping(column.name, labels, code)
