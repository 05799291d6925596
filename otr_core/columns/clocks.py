"""Dates as Stata, SAS and SPSS store them: a count of days, months or seconds from a start."""

from typing import Literal

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats

# All count from 1960, but for the last.
Clock = Literal[
    "milliseconds", "seconds", "days", "weeks", "months", "quarters", "halves", "seconds from 1582"
]
START, SPSS_START = np.datetime64("1960-01-01", "ms"), np.datetime64("1582-10-14", "ms")
MILLISECONDS = {"milliseconds": 1, "seconds": 1000, "seconds from 1582": 1000, "days": 86_400_000}
MONTHS = {"months": 1, "quarters": 3, "halves": 6}
WEEKS_A_YEAR = 52  # Stata starts each year's first week on 1 January, and lengthens its last
WEEK = np.timedelta64(7, "D")


def to_moments(counts: Floats, clock: Clock) -> np.ndarray:
    """The moment at which each counted period begins; NaT for NaN."""
    if clock in MILLISECONDS:
        return _start(clock) + np.round(counts * MILLISECONDS[clock]).astype("timedelta64[ms]")
    counts = np.floor(counts)
    if clock in MONTHS:
        months = (counts * MONTHS[clock]).astype("timedelta64[M]")
        return (START.astype("datetime64[M]") + months).astype(START.dtype)
    years, weeks = np.divmod(counts, WEEKS_A_YEAR)
    new_year = START.astype("datetime64[Y]") + years.astype("timedelta64[Y]")
    return new_year.astype(START.dtype) + (7 * weeks).astype("timedelta64[D]")


def to_counts(column: pd.Series, clock: Clock) -> Floats:
    """The inverse of `to_moments`."""
    moments = column.to_numpy(START.dtype)
    if clock in MILLISECONDS:
        return (moments - _start(clock)) / np.timedelta64(MILLISECONDS[clock], "ms")
    if clock in MONTHS:
        months = moments.astype("datetime64[M]") - START.astype("datetime64[M]")
        return months / np.timedelta64(MONTHS[clock], "M")
    new_year = moments.astype("datetime64[Y]")
    years = (new_year - START.astype("datetime64[Y]")) / np.timedelta64(1, "Y")
    return years * WEEKS_A_YEAR + (moments - new_year.astype(START.dtype)) / WEEK


def _start(clock: Clock) -> np.datetime64:
    return SPSS_START if clock == "seconds from 1582" else START
