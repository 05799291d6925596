"""The advice and its grade: `python -m benchmarks.advice [PART ...] [--runs N]`

Parts: `scenarios` (the 22, at half their rows), `surfaces`, `nulls`, `seeds` and `small_arms`.
Each figure has its Monte Carlo standard error.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from msgspec.structs import replace

import otr_core
from benchmarks import measured_surfaces, scenarios
from benchmarks.calibration import COVARIATES, HORIZON, Setting, draw, percent
from benchmarks.regret import SUITES
from otr_core.result import Result

NULLS = {
    "no effect": Setting(400, 2, False, "number", "none"),
    "constant": Setting(400, 2, True, "number", "constant"),
    "least favourable": Setting(400, 2, False, "number", "some"),
    "clusters": Setting(400, 2, False, "number", "some", clusters=40),
    "four arms": Setting(400, 4, False, "yes/no", "some"),
    "censored": Setting(400, 2, True, "censored", "some"),
}
BORDERLINE = Setting(200, 2, False, "number", "varying")


def fit(table: pd.DataFrame, covariates: list[str], **settings: Any) -> Result:
    roles = {"treatment": "arm", "outcome": "y", "better": "higher", "covariates": covariates}
    return otr_core.fit(table, **roles, **settings)


def advised_and_plain(result: Result, people: pd.DataFrame) -> list[pd.Series]:
    """The default rule without its leading arm is the plain one."""
    stage = result.rule.stage()
    plain = replace(result.rule, stages=(replace(stage, model=replace(stage.model, lead=None)),))
    return [rule.recommend(people).recommended for rule in (result.rule, plain)]


def mean_by_seed(values: pd.Series) -> str:
    means = values.groupby("seed").mean()
    return f"{means.mean():.3f} ± {means.std() / np.sqrt(len(means)):.3f}"


def on_scenarios(runs: int) -> None:
    rows = []
    for name in [*SUITES["twelve"], *SUITES["ten"]]:
        people, truth = scenarios.population(name)
        has_gain = truth.max(axis=1).mean() > truth.mean().max() + 1e-9
        for seed in range(runs // 25):
            result = fit(scenarios.sample(name, seed, scenarios.SCENARIOS[name][1] // 2), [*people])
            regrets = (scenarios.regret(truth, arms) for arms in advised_and_plain(result, people))
            rows.append((seed, has_gain, result.summary()["evidence"] == "proven", *regrets))
    found = pd.DataFrame(rows, columns=["seed", "gain", "proven", "advice", "plain"])
    found = found.set_index("seed")
    print(f"scenarios | advice {mean_by_seed(found.advice)} | plain {mean_by_seed(found.plain)}")
    print(f"scenarios | real gains proven {percent(found.proven[found.gain])}")


def on_surfaces(runs: int) -> None:
    rows = []
    for name in measured_surfaces.SURFACES:
        for seed in range(8):
            trial = measured_surfaces.trial(name, seed)
            chosen = advised_and_plain(fit(trial.study, [*trial.people]), trial.people)
            rows.append((name, seed, *map(trial.value, [*chosen, trial.reference])))
    found = pd.DataFrame(rows, columns=["name", "seed", "advice", "plain", "best"])
    found = found.set_index(["name", "seed"])
    regrets = 1 - found.div(found.best.groupby("name").transform("mean"), axis=0)
    print(
        f"surfaces | advice {regrets.advice.mean():.3f} | plain {regrets.plain.mean():.3f} | "
        f"difference {mean_by_seed(regrets.advice - regrets.plain)}"
    )


def graded(setting: Setting, draws: int, seed: int = 0) -> dict[str, Any]:
    timed = {"event": "event", "horizon": HORIZON} if setting.outcome == "censored" else {}
    design = {
        "propensity": None if setting.confounded else "randomized",
        "cluster": "site" if setting.clusters else None,
    }
    verdict = fit(draw(setting, draws), COVARIATES, seed=seed, **design, **timed).rule.verdict
    assert verdict is not None
    return {"evidence": verdict.evidence, "advice": verdict.advice}


def on_nulls(runs: int) -> None:
    for name, setting in NULLS.items():
        found = pd.DataFrame(graded(setting, run) for run in range(runs))
        print(
            f"{name} | proven {percent(found.evidence == 'proven')} | likely "
            f"{percent(found.evidence == 'likely')} | one arm {percent(found.advice == 'one_arm')}",
            flush=True,
        )


def on_seeds(runs: int) -> None:
    grades = np.array(
        [[graded(BORDERLINE, run, seed)["evidence"] for seed in range(3)] for run in range(runs)]
    )
    proven = grades == "proven"
    print(
        f"seeds | proven {percent(proven.mean(1))} | one verdict "
        f"{percent(proven.min(1) == proven.max(1))} | one grade "
        f"{percent((grades == grades[:, :1]).all(1))}"
    )


def on_small_arms(runs: int) -> None:
    """No arm has an effect. Two have 300 people, and six have 20."""
    lucky = []
    for run in range(runs):
        table = draw(NULLS["no effect"]._replace(rows=720), run)
        table["arm"] = np.repeat(np.arange(8), [300, 300, *[20] * 6])
        result = fit(table, COVARIATES, propensity="randomized", method="q", folds=2)
        lucky.append(int(result.summary()["best_arm"]) > 1)
    print(f"small arms | named best {percent(lucky)}")


PARTS: dict[str, Callable[[int], None]] = {
    "scenarios": on_scenarios,
    "surfaces": on_surfaces,
    "nulls": on_nulls,
    "seeds": on_seeds,
    "small_arms": on_small_arms,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--runs", type=int, default=100, help="a 25th of them per scenario")
    given = parser.parse_args()
    with parallel_config(backend="sequential"):
        for part in given.parts:
            PARTS[part](given.runs)
