"""An experiment's errors, and which of their differences are real.

Errors are compared as ratios, since data sets may differ a hundredfold in scale. Initializations
share their data set's noise, so they are averaged first: intervals rest on the data sets alone.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

FACTORS = {"group_dro": "Group DRO", "group_heads": "Group heads", "folds": "Folds"}
ERRORS = {"effect_error": "Effect error", "prediction_error": "Prediction error"}
GAP = "Gap (worst ÷ best group)"
VIEW = ["study", "measure", "rows"]


@dataclass(frozen=True, eq=False)
class Experiment:
    # A row per fit, group and side of the split: study, dataset, initialization, method, the
    # FACTORS (blank where the method lacks one), rows, group, people, and the ERRORS.
    runs: pd.DataFrame

    @cached_property
    def _logs(self) -> pd.DataFrame:
        """The log of each error and of each fit's gap, with the factors' levels in words."""
        runs = self.runs.copy()
        for name in FACTORS:
            runs[name] = runs[name].astype(str).fillna("").replace({"True": "on", "False": "off"})
        fit = ["dataset", "initialization", "method", *FACTORS]
        logs = runs.melt(["study", "rows", *fit, "group"], list(ERRORS), "measure", "log").dropna()
        logs["log"] = np.log(logs.log.clip(1e-12))
        spread = logs.groupby([*VIEW, *fit], sort=False).log.agg(["max", "min", "size"])
        gaps = (spread["max"] - spread["min"])[spread["size"] > 1].rename("log").reset_index()
        return pd.concat([logs, gaps.assign(group=GAP)], ignore_index=True)

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each cell's geometric mean error by group, with its 95% interval."""
        keys = [*VIEW, "method", *FACTORS, "group"]
        return _over_datasets(self._logs.groupby([*keys, "dataset"], sort=False).log.mean())

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The relative change in error from each factor's first level to another, averaged over the
        other factors; and from the first method to another. Each 95% interval stands alone."""
        logs = self._logs
        found = [
            _changes(own, factor).assign(method=method)
            for method, own in logs.groupby("method", sort=False)
            for factor in FACTORS
        ]
        table = pd.concat([*found, _changes(logs, "method").assign(method="")], ignore_index=True)
        table[["estimate", "low", "high"]] -= 1
        table["real"] = (table.low > 1e-9) | (table.high < -1e-9)
        front = [*VIEW, "method", "change", "group"]
        return table[[*front, *table.columns.drop(front)]]

    def view(self, study: str, measure: str, rows: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The `errors` and `changes` of one study and measure, on "training" or "test" rows."""
        errors, changes = (
            table[(table[VIEW] == [study, measure, rows]).all(axis=1)]
            for table in (self.errors, self.changes)
        )
        return errors, changes


def _changes(logs: pd.DataFrame, factor: str) -> pd.DataFrame:
    means = logs.groupby([factor, *VIEW, "group", "dataset"], sort=False).log.mean()
    first, *others = logs[factor].unique()
    title = FACTORS.get(factor, "Method")
    differences = {
        f"{title}: {level} against {first}": (means[level] - means[first]).dropna()
        for level in others
    }
    return _over_datasets(pd.concat(differences or {"": means[first][:0]}, names=["change"]))


def _over_datasets(logs: pd.Series) -> pd.DataFrame:
    """The t interval of values that are indexed by some keys and then by data set, as ratios."""
    found = logs.groupby(logs.index.names[:-1], sort=False).agg(["mean", "sem", "size"])
    reach = found["sem"] * stdtrit(found["size"] - 1, 0.975)
    ends = {"estimate": found["mean"], "low": found["mean"] - reach, "high": found["mean"] + reach}
    return np.exp(pd.DataFrame(ends)).assign(datasets=found["size"]).reset_index()
