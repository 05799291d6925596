"""For each person, a call on each program by itself."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats
from otr_core.rules import advice
from otr_core.rules.programs import Programs
from otr_core.rules.stage import Calibration, StageRule

CALLS = ["clearly yes", "yes, but too close", "no, but too close", "clearly no"]
UNTESTED = ["yes", "no"]
RULED_OUT = "ruled out"


def program_calls(
    rule: StageRule, lines: Mapping[str, Calibration], people: pd.DataFrame
) -> pd.DataFrame:
    if not Programs.of(rule.treatment, rule.arms).names:
        return pd.DataFrame(index=people.index, columns=pd.Index([], dtype=str))
    cohort = advice.read_cohort(rule.encoder, people)
    calls = coded_calls(rule, lines, advice.readable(cohort)[0])
    table = pd.DataFrame("", range(len(people)), list(calls), dtype=str)
    for name, words in calls.items():
        table.loc[~cohort.unreadable.any(1), name] = words
    return table.set_axis(people.index)


def coded_calls(
    rule: StageRule, lines: Mapping[str, Calibration], x: Floats
) -> dict[str, np.ndarray]:
    """The recommended arm against the same with each program switched, or else the best such arm.

    The interval comes from the program's line. Without one, as in a rule from release 0.1.0, the
    two arms' line serves.
    """
    programs, everyone = Programs.of(rule.treatment, rule.arms), np.arange(len(x))
    chosen, response, net = advice.checked_decision(rule, x)
    calls = {}
    for at, name in enumerate(programs.names):
        has = programs.member[chosen, at]
        across = np.where(programs.member[:, at] != has[:, None], net, -np.inf)
        flipped = np.where(has, *(programs.switched(at, on)[chosen] for on in (False, True)))
        can_flip = (flipped >= 0) & np.isfinite(net[everyone, flipped])
        rival = np.where(can_flip, flipped, across.argmax(1))
        lead = response[everyone, chosen] - response[everyone, rival]
        if name in lines and rule.calibration is not None:
            low = lines[name].interval(has.astype(np.int64), (~has).astype(np.int64), lead)[0]
        elif rule.calibration is not None:
            low = rule.calibration.interval(chosen, rival, lead)[0]
        else:
            low = None
        if low is None:
            words = np.where(has, *UNTESTED)
        else:
            clear = low > rule.prices[chosen] - rule.prices[rival]
            words = np.select([has & clear, has, ~clear], CALLS[:3], CALLS[3])
        calls[name] = np.where(~has & np.isinf(across).all(1), RULED_OUT, words)
    return calls
