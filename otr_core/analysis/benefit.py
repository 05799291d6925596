"""How large the benefit is, and for whom, in the terms that a journal asks for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from otr_core.analysis.adjustment import Adjustment
from otr_core.analysis.further import rescored
from otr_core.basics.run import Run
from otr_core.evidence.both_scales import (
    QUARTERS,
    GroupEffects,
    group_effects,
    risk_groups,
    round_groups,
)
from otr_core.evidence.risk_model import BaselineRisk
from otr_core.tables.further import risk_by_horizon
from otr_core.tables.mapping import check_groups
from otr_core.tables.study import Study


@dataclass(frozen=True, eq=False)
class Benefit:
    """For one decision. Nothing here is worked out until it is asked for."""

    adjustment: Adjustment

    @property
    def study(self) -> Study:
        return self.adjustment.whole.study

    @cached_property
    def risk(self) -> BaselineRisk:
        return BaselineRisk.of(self.adjustment.whole, Run(self.study.spec.seed))

    @cached_property
    def by_risk(self) -> GroupEffects:
        return group_effects(self.adjustment.whole, risk_groups(self.risk))

    def by_column(self, name: str) -> GroupEffects:
        source = self.study.source
        check_groups(source, self.study.spec, [name])
        return group_effects(self.adjustment.whole, round_groups(*source.input(name)))

    @cached_property
    def at_horizon(self) -> Adjustment | None:
        """Where times are compared by their restricted mean, the event's risk at the horizon."""
        study, spec = self.study, self.study.spec
        if study.outcome.event is None or study.outcome.measure != "mean_time":
            return None
        time = study.whole.name(spec.outcome)
        outcome = risk_by_horizon(study.outcome, "the event", time, spec.better == "higher")
        return rescored(self.adjustment, outcome, Run(spec.seed))

    @cached_property
    def risk_calibration(self) -> pd.DataFrame:
        """A row per quarter: the mean `predicted` and `observed` risk, over all arms."""
        risk, weight = self.risk, self.study.units.weight
        present = np.unique(risk.quarter)

        def means(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
            totals = np.bincount(risk.quarter, weight)[present]
            return np.bincount(risk.quarter, weight * values)[present] / np.where(
                totals, totals, np.nan
            )

        predicted, observed = (
            means(risk.predicted, weight),
            means(risk.observed, weight * risk.completeness),
        )
        return pd.DataFrame(
            {"predicted": predicted, "observed": observed}, [QUARTERS[at] for at in present]
        )

    def risk_table(self) -> pd.DataFrame:
        table = self.by_risk.table.rename(columns={"group": "quarter"})
        return table.assign(quarter=[QUARTERS.index(label) + 1 for label in table.quarter])
