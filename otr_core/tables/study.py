"""A table and its question, checked and coded: one row per person."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Features, Floats, Ints, Rows
from otr_core.basics.spec import Spec
from otr_core.basics.units import Units
from otr_core.findings import Finding
from otr_core.findings.study import LeftOut
from otr_core.rules.encoder import Encoder
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import Bar
from otr_core.tables.groups import Grouping
from otr_core.tables.source import Source
from otr_core.tables.wording import NO_WORDING, Wording

NOT_REACHED = -1


@dataclass(frozen=True, eq=False)
class Outcome:
    scale: Scale
    values: Floats  # the response, NaN where missing; with `event`, the time followed
    event: Bools | None = None  # false where follow-up ended first
    horizon: float = np.inf
    measure: Literal["mean_time", "survival", "risk"] = "mean_time"  # with `event`
    competing: Bools | None = None  # true where something else ruled the event out
    wording: Wording = NO_WORDING  # with `event`, to name other measures of the same times

    @property
    def ended(self) -> Bools:
        """With `event`: who was not censored."""
        assert self.event is not None
        return self.event if self.competing is None else self.event | self.competing

    def take(self, rows: Rows) -> "Outcome":
        event, competing = (None if m is None else m[rows] for m in (self.event, self.competing))
        return replace(self, values=self.values[rows], event=event, competing=competing)


@dataclass(frozen=True, eq=False)
class Stage:
    """One decision, with everything known before it."""

    treatment: tuple[str, ...]  # the columns, by their labels
    arms: tuple[str, ...]
    arm: Ints  # (rows,) NOT_REACHED for those who never came to this decision
    programs: Floats  # (arms, programs)
    reference: int
    randomized: bool  # by the user's account
    known_propensities: Floats | None  # (rows, arms)
    encoder: Encoder  # the covariates, then the columns that only bars read
    x: Floats  # (rows, inputs)
    covariates: int  # how many of the inputs are adjusted for
    usable: Ints  # the covariates that the rule may use
    bars: tuple[Bar, ...]

    @property
    def reached(self) -> Rows:
        reached = self.arm != NOT_REACHED
        return slice(None) if reached.all() else reached

    @property
    def features(self) -> Features:
        """All covariates, for adjustment."""
        values, levels = self.encoder.features(self.x)
        return Features(values[:, : self.covariates], levels[: self.covariates])

    @property
    def rule_columns(self) -> list[int]:
        """The inputs of the rule: the usable covariates, then those that only bars read."""
        barring = [self.encoder.names.index(c.column) for bar in self.bars for c in bar.when]
        return list(dict.fromkeys([*self.usable.tolist(), *barring]))

    @property
    def rule_x(self) -> Floats:
        columns = self.rule_columns
        return self.x if columns == list(range(self.x.shape[1])) else self.x[:, columns]

    def arms_as_they_appear(self) -> Ints:
        return pd.unique(np.r_[self.arm[self.reached], np.arange(len(self.arms))])

    def with_arms(self, order: Ints) -> "Stage":
        """For the nuisance models: arm `order[i]` in place i, and no bars."""
        place, known = np.argsort(order), self.known_propensities
        return replace(
            self,
            arms=tuple(self.arms[arm] for arm in order),
            arm=np.append(place, NOT_REACHED)[self.arm],
            programs=self.programs[order],
            reference=int(place[self.reference]),
            known_propensities=None if known is None else known[:, order],
            bars=(),
        )

    def take(self, rows: Rows) -> "Stage":
        known = None if self.known_propensities is None else self.known_propensities[rows]
        return replace(self, arm=self.arm[rows], x=self.x[rows], known_propensities=known)


@dataclass(frozen=True, eq=False)
class Study:
    spec: Spec
    table: pd.DataFrame  # as given; `units.row` points into it
    whole: Source  # all of its rows as the settings read them, with repeats joined
    units: Units
    outcome: Outcome
    stages: tuple[Stage, ...]
    group: Grouping | None
    pools: tuple[Ints, ...]  # (rows,) per category with small levels: such a level, or else −1
    excluded: pd.DataFrame  # "row" and "reason", for every row left out
    left_out: tuple[LeftOut, ...]  # the same, by reason
    findings: tuple[Finding, ...]  # about the mapping, known before any fit
    further: tuple[Outcome, ...] = ()  # reported beside the outcome

    def __len__(self) -> int:
        return len(self.units)

    @property
    def source(self) -> Source:
        return replace(self.whole, rows=self.units.row)

    def take(self, rows: Rows) -> "Study":
        return replace(
            self,
            units=self.units.take(rows),
            outcome=self.outcome.take(rows),
            further=tuple(outcome.take(rows) for outcome in self.further),
            stages=tuple(stage.take(rows) for stage in self.stages),
            group=self.group and self.group.take(rows),
            pools=tuple(pool[rows] for pool in self.pools),
        )

    def arm_sizes(self, stage: int = 1) -> pd.DataFrame:
        """A row per arm: people, missing outcomes, and events where the outcome is a time."""
        chosen = self.stages[stage - 1]
        counted = {"people": np.ones(len(self)), "missing_outcome": np.isnan(self.outcome.values)}
        if self.outcome.event is not None:
            counted["events"] = self.outcome.event & (self.outcome.values <= self.outcome.horizon)
        arm, arms = chosen.arm[chosen.reached], pd.Index(chosen.arms, name="arm")
        sizes = {key: np.bincount(arm, v[chosen.reached], len(arms)) for key, v in counted.items()}
        return pd.DataFrame(sizes, arms).astype(int)
