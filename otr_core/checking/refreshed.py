"""A refreshed rule beside the one in use."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.analysis.fit import Fit
from otr_core.basics.errors import InputError
from otr_core.basics.estimate import Interval
from otr_core.basics.spec import Spec
from otr_core.checking.given_rules import saved_decisions
from otr_core.evidence.seen_before import seen_before
from otr_core.policy.backward import arm_costs
from otr_core.rules.rule import Rule
from otr_core.tables.terms import read_terms


class Refreshed(NamedTuple):
    """Of the newest held-out block with a `period`, and otherwise of all held-out people."""

    terms: tuple[str, ...]  # that these people are from
    people: int
    changes: pd.DataFrame  # "in_use", "refreshed", "people": whose advice differs, most first
    gain: Interval  # of refreshing, net of costs; positive is better
    is_fair: bool  # false if the rule in use seems to have been learned from these people


def _share_outcome(one: Rule, other: Rule) -> bool:
    """Whatever each calls it."""

    def defined(spec: Spec) -> tuple[object, ...]:
        event = spec.event, spec.event_value, spec.competing_value, spec.horizon, spec.measure
        return spec.outcome, *event, spec.also

    asked = [defined(rule.question) for rule in (one, other) if rule.question]
    is_same = one.scale.name == other.scale.name or (len(asked) == 2 and asked[0] == asked[1])
    return is_same and one.scale.better == other.scale.better


def is_comparable(refreshed: Rule, in_use: Rule) -> bool:
    """As far as the two rules alone can tell."""
    return len(refreshed.stages) == len(in_use.stages) == 1 and _share_outcome(refreshed, in_use)


def compare_rules(refreshed: Fit, in_use: Rule) -> Refreshed:
    """The refreshed rule has seen the newest outcomes, so its gain is that of the same method
    learned on the blocks before them.
    """
    study, evaluation = refreshed.study, refreshed.evaluation
    if evaluation is None or len(study.stages) > 1 or len(in_use.stages) > 1:
        raise InputError("Comparing rules needs one decision, and a fit with its held-out test.")
    if not _share_outcome(refreshed.rule, in_use):
        raise InputError(
            f"The rule in use is for another outcome: {in_use.scale.better} “{in_use.scale.name}”."
        )
    stage, advised = study.stages[0], evaluation.as_advised().held.stages[0]
    newest = np.flatnonzero(advised.block >= (advised.block.max() if study.spec.period else 0))
    rows, terms = advised.row[newest], list[str]()
    if study.spec.period:
        labels, code = read_terms(study.source, study.spec).pooled()
        terms = [labels[at] for at in np.unique(code[rows])]
    before, net = saved_decisions(in_use, study, 0).arm[rows], advised.doubly_robust[newest]
    net, everyone = net - arm_costs(study, stage), np.arange(len(rows))
    gain = study.units.take(rows).mean(
        net[everyone, advised.chosen[newest]] - net[everyone, before]
    )
    arms, after = np.array(stage.arms), refreshed.decisions[0].arm[rows]
    moves = pd.DataFrame({"in_use": arms[before], "refreshed": arms[after]})[before != after]
    changes = moves.value_counts().reset_index(name="people")
    is_fair = not seen_before(in_use.sketch, study.take(rows))
    return Refreshed(tuple(terms), len(rows), changes, evaluation.scale.gain(gain), is_fair)
