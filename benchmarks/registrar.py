"""The simulated university of the examples, and the truth of any choice of programs there."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import expit

from otr_core.tables.university import COVARIATES, PROGRAMS, TERMS, university

__all__ = ["COVARIATES", "PROGRAMS", "TERMS", "chance_of_staying", "university"]


def chance_of_staying(truth: pd.DataFrame, arms: Iterable[str]) -> np.ndarray:
    """`arms` are labels such as "tutoring + grant" and "none"."""
    given = np.array([[p in arm.split(" + ") for p in PROGRAMS] for arm in arms])
    return expit(truth["none"].to_numpy() + (truth[PROGRAMS].to_numpy() * given).sum(1))
