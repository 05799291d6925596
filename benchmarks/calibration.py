"""False verdicts, interval coverage and power: `python -m benchmarks.calibration [NAME ...]`

With `--rscript PATH` and grf installed, its sequential ranking test runs on the same tables.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

import otr_core
from otr_core.basics.arrays import Floats
from otr_core.scoring import crossfit, nuisances
from otr_core.tables.simulated import Rng, draw_arm

COVARIATES = [f"x{number}" for number in range(1, 7)]
HORIZON = 2.0


class Setting(NamedTuple):
    rows: int
    arms: int
    confounded: bool
    outcome: str  # number, yes/no or censored
    effect: str  # none, constant, some, varying or weak
    clusters: int = 0
    wrong: str = ""  # the nuisance model that is made to miss a confounder


SETTINGS = {
    "small": Setting(200, 2, False, "number", "none"),
    "small-4-arms": Setting(200, 4, True, "yes/no", "none"),
    "4-arms": Setting(600, 4, False, "yes/no", "constant"),
    "clusters": Setting(600, 2, False, "number", "none", clusters=60),
    "large": Setting(5000, 2, True, "yes/no", "none"),
    "varying": Setting(600, 2, True, "number", "varying"),
    "outcome-wrong": Setting(600, 2, True, "number", "varying", wrong="outcome"),
    "propensity-wrong": Setting(600, 2, True, "number", "varying", wrong="propensity"),
    "censored": Setting(600, 2, True, "censored", "constant"),
    "weak": Setting(400, 2, False, "number", "weak"),
}


def true_means(setting: Setting, x: Floats) -> Floats:
    """(people, arms)"""
    base = 0.6 * x[:, 0] + 0.5 * np.abs(x[:, 1]) + 0.4 * (x[:, 2] > 0) - 0.6
    effects: dict[str, Any] = {
        "none": 0 * base,
        "constant": 0 * base + 0.3,
        "varying": 0.6 * x[:, 3] + 0.8 * (x[:, 0] > 0) - 0.3,
        "weak": 0.3 * x[:, 3] + 0.4 * (x[:, 0] > 0.5),
        "some": 1.5 * (x[:, 3] > 0),  # exactly 0 for the rest: the hardest case for the proof
    }
    index = base[:, None] + np.outer(effects[setting.effect], np.linspace(0, 1, setting.arms))
    if setting.outcome == "censored":  # an exponential time, restricted to the horizon
        return -np.expm1(-HORIZON * np.exp(-index) / 2) * 2 * np.exp(index)
    return expit(index) if setting.outcome == "yes/no" else index


def draw(setting: Setting, seed: int) -> pd.DataFrame:
    rng, rows = Rng(seed), setting.rows
    x = rng.normal(size=(rows, len(COVARIATES)))
    pull = setting.confounded * (0.5 * x[:, 0] - 0.4 * x[:, 2])
    arm, site = draw_arm(rng, np.outer(pull, np.linspace(0, 1, setting.arms))), np.arange(rows)
    table, shared = pd.DataFrame(x, columns=COVARIATES), np.zeros(rows)
    if setting.clusters:  # randomized by site, whose people share part of their noise
        site %= setting.clusters
        arm, shared = site % setting.arms, rng.normal(0, 0.5, setting.clusters)[site]
    if setting.outcome == "censored":
        index = true_means(setting._replace(outcome="number"), x)[np.arange(rows), arm]
        time = rng.exponential(2 * np.exp(index))
        lost = rng.exponential(4 * np.exp(0.5 * x[:, 0] + 0.3 * arm))
        return table.assign(arm=arm, y=np.minimum(time, lost), event=time <= lost)
    mean = true_means(setting, x)[np.arange(rows), arm]
    y = rng.binomial(1, mean) if setting.outcome == "yes/no" else rng.normal(mean + shared)
    return table.assign(arm=arm, y=y, site=site)


@cache
def population(setting: Setting) -> tuple[Floats, Floats, Floats]:
    """Some new people, their true means, and each arm's mean in the whole population."""
    people = Rng(2**31).normal(size=(1_000_000, len(COVARIATES)))
    means = true_means(setting, people)
    return people[:1000], means[:1000], means.mean(0)


def without_first_covariate() -> AbstractContextManager[object]:
    def blinded(sample: Any, *rest: Any) -> Any:
        values = sample.features.values.copy()
        values[:, 0] = 0
        features = sample.features._replace(values=values)
        return nuisances.member_predictions(replace(sample, features=features), *rest)

    return patch.object(crossfit, "member_predictions", blinded)


def one_run(setting: Setting, seed: int, method: str) -> dict[str, float]:
    table = draw(setting, seed)
    known = not setting.confounded or setting.wrong == "propensity"
    timed = {"event": "event", "horizon": HORIZON} if setting.outcome == "censored" else {}
    with without_first_covariate() if setting.wrong == "outcome" else nullcontext():
        result = otr_core.fit(
            table,
            treatment="arm",
            outcome="y",
            better="higher",
            covariates=COVARIATES,
            propensity="randomized" if known else None,
            cluster="site" if setting.clusters else None,
            method=method,
            seed=seed,
            **timed,
        )
    summary, advised = result.summary(), result.evaluation.held.stages[0]
    people, means, truth = population(setting)

    def covers(found: dict[str, float], value: float) -> bool:
        return found["low"] - 1e-12 <= value <= found["high"] + 1e-12

    held = true_means(setting, result.people()[advised.row])
    gain = (held[np.arange(len(held)), advised.chosen] - held[:, int(summary["best_arm"])]).mean()
    ranking = next(check for check in summary["checks"] if check["code"] == "ranking")
    return {
        "personalize": summary["verdict"] == "personalize",
        "means": np.mean([covers(e, truth[int(a)]) for a, e in summary["arms"].items()]),
        "contrasts": np.mean(
            [covers(e, truth[int(a)] - truth[0]) for a, e in summary["contrasts"].items()]
        ),
        "gain": covers(summary["gain_over_best_arm"], gain),
        "ranking": min(row["p_value"] for row in ranking["figures"]) < 0.05,
        **personal_coverage(result.rule, people, means),
    }


def personal_coverage(rule: otr_core.Rule, people: Floats, means: Floats) -> dict[str, float]:
    """How often one person's interval holds the mean advantage of those with a like prediction
    (the same pair of arms, the same tenth), and how often it holds their own."""
    advice = rule.recommend(pd.DataFrame(people, columns=COVARIATES)).query("next_best != ''")
    first, second = (advice[name].astype(int) for name in ("recommended", "next_best"))
    own = pd.Series(means[advice.index, first] - means[advice.index, second], advice.index)
    tenth = np.ceil(advice.advantage.round(9).groupby([first, second]).rank(pct=True) * 10)
    alike = own.groupby([first, second, tenth]).transform("mean")
    low, high = advice.advantage_low, advice.advantage_high
    return {
        "person_alike": alike.between(low, high).mean(),
        "person_own": own.between(low, high).mean(),
    }


GRF_SEQUENTIAL_TEST = """
library(grf)
tables <- read.csv(commandArgs(TRUE)[1])
for (one in split(tables, tables$run)) {
  x <- as.matrix(one[grep("^x", names(one))])
  grown <- function(rows) causal_forest(x[rows, ], one$y[rows], one$arm[rows], W.hat = 0.5,
                                        num.trees = 500, num.threads = 1, seed = 1)
  block <- seq_len(nrow(one)) %% 5
  scores <- get_scores(grown(block >= 0))
  t <- sapply(1:4, function(k) {
    priority <- predict(grown(block < k), x[block == k, ], num.threads = 1)$predictions
    area <- rank_average_treatment_effect.fit(scores[block == k], priority)
    if (area$std.err > 0) area$estimate / area$std.err else 0
  })
  cat(pnorm(-sum(t) / 2), "\\n")
}
"""


def grf_rejections(rscript: str, setting: Setting, runs: int) -> Floats:
    with tempfile.TemporaryDirectory() as folder:
        tables, script = Path(folder, "tables.csv"), Path(folder, "test.R")
        pd.concat(draw(setting, seed).assign(run=seed) for seed in range(runs)).to_csv(tables)
        script.write_text(GRF_SEQUENTIAL_TEST)
        done = subprocess.run([rscript, script, tables], capture_output=True, text=True, check=True)
    return (np.array(done.stdout.split(), float) < 0.05).astype(np.float64)


def percent(values: Any) -> str:
    """The mean, with its Monte Carlo standard error."""
    return f"{100 * np.mean(values):.1f} ± {100 * np.std(values) / np.sqrt(len(values)):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--rscript")
    given = parser.parse_args()
    task: Callable[..., Any] = joblib.delayed(one_run)
    for name in given.names:
        jobs = (task(SETTINGS[name], seed, given.method) for seed in range(given.runs))
        runs = pd.DataFrame(joblib.Parallel(n_jobs=-1)(jobs))
        print(
            name,
            *(f"{key} {percent(values)}" for key, values in runs.items()),
            sep=" | ",
            flush=True,
        )
    if given.rscript:
        print(
            "weak | grf's ranking",
            percent(grf_rejections(given.rscript, SETTINGS["weak"], given.runs)),
        )


if __name__ == "__main__":
    main()
