"""Coverage in simulated studies that are hard on it: `python -m benchmarks.coverage [NAME ...]`

With `--lalonde FILE`, the trainees and survey controls of `causaldata` (the treated of
`nsw_mixtape`, and `cps_mixtape`, in one CSV file) are fitted with ten seeds instead.
"""

import argparse
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import otr_core
from benchmarks.calibration import percent

QUESTION: dict[str, Any] = {"better": "higher", "method": "q", "evaluate": False}
LALONDE = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
TRIAL_FIGURE = 1794


class Setting(NamedTuple):
    rows: int
    share: float  # who get the drug, at a covariate of 0
    risk: float = 0.0  # on the drug; it is half as high again in the controls
    log_spread: float = 0.0  # of a lognormal cost, which the drug raises by half
    pull: float = 0.0  # of the covariate on the log odds of the drug; 0 is a trial
    population: str | None = None


SETTINGS = {
    "0.5%-of-200": Setting(200, 0.5, risk=0.005),
    "1%-of-300": Setting(300, 0.5, risk=0.01),
    "5%-of-200": Setting(200, 0.5, risk=0.05),
    "2%-confounded": Setting(1000, 0.5, risk=0.02, pull=0.7),
    "0.5%-of-5000": Setting(5000, 0.5, risk=0.005),
    "3%-small-arm": Setting(800, 0.05, risk=0.03),
    "small-arm": Setting(400, 0.05),
    "costs-small-arm": Setting(500, 0.06, log_spread=1.5),
    "costs": Setting(400, 0.5, log_spread=1.5),
    "treated": Setting(600, 0.2, pull=1, population="treated"),
    "comparable": Setting(1000, 0.2, pull=4, population="comparable"),
}


def one_run(setting: Setting, seed: int) -> dict[str, bool]:
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, setting.rows))
    drug = rng.random(setting.rows) < expit(
        np.log(setting.share / (1 - setting.share)) + setting.pull * x
    )
    level = np.exp(0.5 * x - 0.125)  # averages 1
    if setting.risk:
        truth = setting.risk * np.array([1.5, 1])
        y = 1.0 * (rng.random(setting.rows) < level * truth[1 * drug])
    elif setting.log_spread:
        truth = np.array([1, 1.5]) * np.exp(setting.log_spread**2 / 2)
        y = level * np.where(drug, 1.5, 1) * np.exp(setting.log_spread * noise)
    else:
        truth, y = np.array([0, 1.0]), x + drug * (1 + x) + noise
    if not np.ptp(y):  # refused, as no arm can be told from another
        return {}
    result = _fit_real_values(
        pd.DataFrame({"x": x, "arm": 1 * drug, "y": y}),
        treatment="arm",
        outcome="y",
        covariates=["x"],
        propensity=None if setting.pull else "randomized",
        population=setting.population,
        seed=seed,
        **QUESTION,
    )
    if setting.population:
        centre = _mean_covariate(setting, x[result.study.units.row])
        truth = np.array([centre, 1 + 2 * centre])
    control, treated = result.arm_means().values()
    mean, contrast = treated.interval(), (treated - control).interval()
    return {
        "drug's mean": mean.low <= truth[1] <= mean.high,
        "contrast": contrast.low <= truth[1] - truth[0] <= contrast.high,
    }


def _fit_real_values(table: pd.DataFrame, **settings: Any) -> otr_core.Result:
    """Asked whether a huge cost is a typing error, it answers that it is not."""
    try:
        return otr_core.fit(table, **settings)
    except otr_core.OpenQuestions as asked:
        (real,) = (answer for answer in asked.questions[0].answers if "real" in answer.label)
        return _fit_real_values(table, **real.merged_with(settings))


def _mean_covariate(setting: Setting, kept: np.ndarray) -> float:
    """In the whole population: among the treated, or in the range that the fit kept."""
    x = np.linspace(-6, 6, 12_001)
    if setting.population == "treated":
        inside = expit(np.log(setting.share / (1 - setting.share)) + setting.pull * x)
    else:
        inside = 1.0 * ((x >= kept.min()) & (x <= kept.max()))
    return float(np.average(x, weights=np.exp(-(x**2) / 2) * inside))


def lalonde(path: str) -> None:
    table, named = pd.read_csv(path), {"treatment": "treat", "outcome": "re78", "better": "higher"}
    for seed in range(10):
        summary = otr_core.fit(
            table,
            **named,
            covariates=LALONDE,
            method="q",
            folds=2,
            seed=seed,
        ).summary()
        shown = [
            f"{e['estimate']:,.0f} ({e['low']:,.0f} to {e['high']:,.0f}), "
            f"holds the trial's: {e['low'] < TRIAL_FIGURE < e['high']}"
            for e in (summary["contrasts"]["1"], summary["effect_on_treated"]["1"])
        ]
        print(seed, summary["causal"], summary["population"], *shown, sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--lalonde")
    given = parser.parse_args()
    if given.lalonde:
        return lalonde(given.lalonde)
    for name in given.names:
        runs = pd.DataFrame([one_run(SETTINGS[name], seed) for seed in range(given.runs)]).dropna()
        shown = (f"{key} {percent(values.astype(float))}" for key, values in runs.items())
        print(name, f"{len(runs)} runs", *shown, sep=" | ", flush=True)
    return None


if __name__ == "__main__":
    main()
