"""Coverage of ratios, cumulative incidences, risk quarters and the c-statistic, by simulation.

python -m benchmarks.publishing [--studies 400] [--only SCENARIO]

It starts from the scores, as no rule is needed for any of these.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from otr_core.analysis.adjustment import Adjustment, adjust
from otr_core.analysis.benefit import Benefit
from otr_core.analysis.further import rescored
from otr_core.basics.arrays import Floats
from otr_core.basics.estimate import Interval
from otr_core.basics.run import Run
from otr_core.basics.spec import Spec
from otr_core.evidence.ratios import Ratio, ratios
from otr_core.tables.mapping import build_study

ROWS, HORIZON, RATIO = 600, 2.0, 0.6
EVERYONE = np.random.default_rng(0).normal(size=(1_000_000, 3))
Covered = Iterator[tuple[str, bool]]


def scored(x: Floats, columns: dict[str, Any], **settings: Any) -> Adjustment:
    table = pd.DataFrame(x, columns=list("uvw")).assign(**columns)
    spec = Spec.build(treatment="arm", covariates=list("uvw"), evaluate=False, **settings)
    return adjust(build_study(table, spec), None, Run())


def holds(found: Interval | Ratio, truth: float) -> bool:
    return found.low <= truth <= found.high


def concordance(predicted: Floats, risk: Floats) -> float:
    """The c-statistic of these predictions, were the same people's outcomes drawn again."""
    cases = risk[np.argsort(predicted)]
    below = np.cumsum(1 - cases) - (1 - cases)
    return float(cases @ below / (cases.sum() * (1 - cases).sum() - cases @ (1 - cases)))


def yes_no(level: float, confounded: bool, rng: np.random.Generator) -> Covered:
    """The arm multiplies everyone's risk by the same ratio."""
    x = rng.normal(size=(ROWS, 3))
    risk = expit(level + x[:, 0] + 0.5 * x[:, 1])
    chance = expit(0.7 * x[:, 0]) if confounded else np.full(ROWS, 0.5)
    arm = rng.random(ROWS) < chance
    y = rng.random(ROWS) < risk * np.where(arm, RATIO, 1)
    design = None if confounded else "randomized"
    found = scored(x, {"arm": arm * 1, "y": y * 1}, outcome="y", better="lower", propensity=design)
    study, benefit = found.whole.study, Benefit(found)
    yield "risk ratio", holds(ratios(study.outcome, found.arm_means(), "0")["1"], RATIO)
    risk, chance = risk[study.units.row], chance[study.units.row]
    if c_statistic := benefit.risk.c_statistic:
        truth = concordance(benefit.risk.predicted, risk * (1 - chance * (1 - RATIO)))
        yield "c-statistic", holds(c_statistic, truth)
    for row in benefit.risk_table().itertuples():
        truth = (1 - RATIO) * risk[benefit.risk.quarter == row.quarter - 1].mean()
        yield "benefit in a quarter", row.low <= truth <= row.high
        yield "ratio in a quarter", row.ratio_low <= RATIO <= row.ratio_high
    yield "no false interaction of ratios", not benefit.by_risk.interaction.ratio[0] < 0.05


def hazards(x: Floats, arm: Any) -> tuple[Floats, Floats]:
    return 0.25 * np.exp(0.6 * x[:, 0] - 0.5 * arm), 0.12 * np.exp(0.5 * x[:, 1] + 0.4 * arm)


def incidences(arm: int) -> list[float]:
    own, rival = hazards(EVERYONE, arm)
    ended = -np.expm1(-(own + rival) * HORIZON) / (own + rival)
    return [float(np.mean(own * ended)), float(np.mean(rival * ended))]


def competing(truth: list[list[float]], rng: np.random.Generator) -> Covered:
    """Loss to follow-up depends on a covariate that also raises the risk."""
    x, arm = rng.normal(size=(ROWS, 3)), rng.integers(2, size=ROWS)
    times = rng.exponential(1 / np.array([*hazards(x, arm), 0.15 * np.exp(0.5 * x[:, 0])]))
    status = np.array(["relapse", "died", "no"])[np.where(times.min(0) < 3, times.argmin(0), 2)]
    found = scored(
        x,
        {"arm": arm, "years": times.min(0).clip(max=3), "status": status},
        outcome="years",
        event="status",
        event_value="relapse",
        competing_value="died",
        horizon=HORIZON,
        measure="survival",
        better="higher",
        propensity="randomized",
    )
    study, means = found.whole.study, found.arm_means()
    rival = rescored(found, study.further[0], Run()).arm_means()
    for label, (own, other) in zip("01", truth, strict=True):
        yield "incidence of the event", holds(study.outcome.scale.value(means[label]), 1 - own)
        yield "incidence of its rival", holds(study.further[0].scale.value(rival[label]), other)
    yield "risk ratio", holds(ratios(study.outcome, means, "0")["1"], truth[1][0] / truth[0][0])


def main() -> None:
    scenarios: dict[str, Callable[[np.random.Generator], Covered]] = {
        "common": partial(yes_no, -1.0, False),
        "rare": partial(yes_no, -3.2, False),
        "confounded": partial(yes_no, -1.0, True),
        "competing": partial(competing, [incidences(0), incidences(1)]),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--only", choices=list(scenarios))
    given = parser.parse_args()
    for name in [given.only] if given.only else scenarios:
        shares = defaultdict(list)
        for seed in range(1, given.studies + 1):
            results = pd.DataFrame(scenarios[name](np.random.default_rng(seed)))
            for what, share in results.groupby(0, sort=False)[1].mean().items():
                shares[what].append(share)
        for what, found in shares.items():
            error = np.std(found) / np.sqrt(len(found))
            print(f"{name:<11}{what:<32}{np.mean(found):.1%} ± {error:.1%}", flush=True)


if __name__ == "__main__":
    main()
