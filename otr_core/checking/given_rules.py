"""Rules from outside a study, in that study's own terms: its rows, its arms, its outcome scale."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from otr_core.basics.arrays import Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition, Label, Settings
from otr_core.columns import Table, match_labels
from otr_core.evidence.deciders import Prescribed
from otr_core.rules.advice import checked_decision
from otr_core.rules.arms import arm_index
from otr_core.rules.rule import Rule
from otr_core.tables.arm_names import arm_names, renamed
from otr_core.tables.study import Study
from otr_core.tables.wording import Wording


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
            raise InputError("The written rule cannot be used.", f"{error}.") from None

    @property
    def columns(self) -> list[str]:
        return [condition.column for clause in self.give for condition in clause.when]


def saved_decisions(rule: Rule, study: Study, index: int) -> Prescribed:
    own, stage, scale = rule.stages[index], study.stages[index], study.outcome.scale
    rows = np.arange(len(study))[stage.reached]
    x = own.encoder.encode(Table.of(study.table).take(study.units.row[rows]))[0]
    decision, place = checked_decision(own, x), _places(rule, study, index)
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


def _places(rule: Rule, study: Study, index: int) -> Ints:
    """Each of the rule's arms among the study's, though the two may call them otherwise."""
    treatment, arms = study.spec.decisions[index].treatments, rule.stages[index].arms
    if rule.question is None:
        return match_labels(arms, study.stages[index].arms)
    wording = Wording.of(study.whole.table, msgspec.structs.asdict(rule.question))
    then = replace(study.whole, wording=wording)
    values = {name: value for value, name in arm_names(then, treatment).items()}
    names = arm_names(study.whole, treatment)
    now = [str(renamed(values.get(arm, arm), names)) for arm in arms]
    return match_labels(now, study.stages[index].arms)


def written_decisions(rule: WrittenRule, study: Study) -> Prescribed:
    source, arms = study.source, study.stages[0].arms
    names = arm_names(source, study.spec.decisions[0].treatments)
    arm = np.full(len(study), arm_index(renamed(rule.otherwise, names), arms, "otherwise"))
    for clause in reversed(rule.give):
        met = np.ones(len(study), bool)
        for condition in clause.when:
            column, values = source.input(condition.column)
            met &= column.meets(condition, values, blank_default=False)
        arm[met] = arm_index(renamed(clause.arm, names), arms, "give")
    shape = len(study), len(arms)
    return Prescribed(arm, np.full(shape, np.nan), np.ones(shape, bool))
