"""Rules from outside a study, in that study's own terms: its rows, its arms, its outcome scale."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition, Label, Settings
from otr_core.columns import Table, match_labels
from otr_core.evidence.deciders import Prescribed
from otr_core.rules.advice import checked_decision
from otr_core.rules.arms import arm_index
from otr_core.rules.rule import Rule
from otr_core.tables.study import Study


class Clause(Settings, frozen=True):
    arm: Label
    when: tuple[Condition, ...]


class WrittenRule(Settings, frozen=True):
    """The arm of the first clause whose conditions a person meets. A blank meets none, unless the
    condition says so."""

    give: tuple[Clause, ...]
    otherwise: Label

    @classmethod
    def of(cls, written: Mapping[str, Any] | bytes) -> "WrittenRule":
        try:
            if isinstance(written, bytes):
                return msgspec.json.decode(written, type=cls)
            return msgspec.convert(written, cls)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(f"The written rule cannot be used: {error}.") from None

    @property
    def columns(self) -> list[str]:
        return [condition.column for clause in self.give for condition in clause.when]


def saved_decisions(rule: Rule, study: Study, index: int) -> Prescribed:
    own, stage, scale = rule.stages[index], study.stages[index], study.outcome.scale
    rows = np.arange(len(study))[stage.reached]
    x = own.encoder.encode(Table.of(study.table).take(study.units.row[rows]))[0]
    decision, place = checked_decision(own, x), match_labels(own.arms, stage.arms)
    if lacking := [own.arms[arm] for arm in np.unique(decision.arm) if place[arm] < 0]:
        raise InputError(
            f"The rule recommends “{lacking[0]}” to some of these people, but too few of them, or "
            "none, got it. The table cannot show how the rule would have done."
        )
    shape, cells = (len(study), len(stage.arms)), np.ix_(rows, place[place >= 0])
    found = Prescribed(np.zeros(len(study), np.int64), np.full(shape, np.nan), np.ones(shape, bool))
    found.arm[rows] = place[decision.arm]
    outcomes = rule.scale.outcomes(decision.response[:, place >= 0])
    found.predicted[cells] = (outcomes - scale.offset) / scale.factor
    found.eligible[cells] = own.allowed(x)[:, place >= 0]
    return found


def written_decisions(rule: WrittenRule, study: Study) -> Prescribed:
    source, arms = study.source, study.stages[0].arms
    arm = np.full(len(study), arm_index(rule.otherwise, arms, "otherwise"))
    for clause in reversed(rule.give):
        met = np.ones(len(study), bool)
        for condition in clause.when:
            column, values = source.input(condition.column)
            met &= column.meets(condition, values, blank_default=False)
        arm[met] = arm_index(clause.arm, arms, "give")
    shape = len(study), len(arms)
    return Prescribed(arm, np.full(shape, np.nan), np.ones(shape, bool))
