"""Regret, effect error and time beside other tools: `python -m benchmarks.regret [SUITE ...]`

Suites: `eight`, `training` and `held_out` (measured_surfaces.py), `twelve` (scenarios.py), `ten`
(further_scenarios.py), `ihdp`, or single studies.
Peers that are not installed are skipped. Times are CPU seconds of one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import parallel_config

import otr_core
from benchmarks import measured_surfaces, scenarios
from benchmarks.further_scenarios import FURTHER
from benchmarks.public_studies import FOLDER
from otr_core.learners.registry import METHODS

HERE = Path(__file__).parent
SUITES = {
    "eight": list(measured_surfaces.SURFACES),
    "training": list(measured_surfaces.TRAINING),
    "held_out": list(measured_surfaces.UNSEEN),
    "twelve": list(scenarios.SCENARIOS),
    "ten": list(FURTHER)[1:],
}
COMPLETE = "auto+evidence"
USUAL = ["auto", COMPLETE, "linear", "ridge", "econml", "bart", "grf", "policytree"]
REGRET_FLOOR = 0.005
scenarios.SCENARIOS.update(FURTHER)


class Case(NamedTuple):
    study: pd.DataFrame
    people: pd.DataFrame
    truth: pd.DataFrame  # each of the people's mean outcome under every arm
    reference: pd.Index | None = None  # the arms that regret is measured from, if not the best

    def gain(self, chosen: Iterable[str]) -> float:
        """The mean outcome under the chosen arms, less that under a coin toss."""
        values, arms = self.truth.to_numpy(), self.truth.columns.get_indexer(list(chosen))
        return float(values[np.arange(len(values)), arms].mean() - values.mean())

    @property
    def attainable(self) -> float:
        return self.gain(self.truth.idxmax(axis=1) if self.reference is None else self.reference)

    @property
    def question(self) -> dict[str, Any]:
        roles = {"treatment": "arm", "outcome": "y", "better": "higher"}
        return roles | {"covariates": list(self.people)}


def cases(name: str, seeds: int, rows: int | None = None) -> list[Case]:
    if name in measured_surfaces.EVERY_SURFACE:
        return [Case(*measured_surfaces.trial(name, seed)) for seed in range(seeds)]
    if name != "ihdp":
        new = scenarios.population(name)
        return [Case(scenarios.sample(name, seed, rows), *new) for seed in range(seeds)]
    found, arms = [], scenarios.arm_names(2)
    for _, table in pd.read_csv(FOLDER / "ihdp_100.csv.gz").groupby("rep"):
        x, test = table.filter(regex=r"^x\d+$"), table.test == 1
        study = x.assign(arm=np.array(arms)[table.treatment.astype(int)], y=table.y_factual)
        found.append(
            Case(study[~test], x[test], table.loc[test, ["mu0", "mu1"]].set_axis(arms, axis=1))
        )
    return found[:seeds]


Answer = tuple[np.ndarray, np.ndarray, float]  # effects, the arms chosen, seconds


def ours(method: str, case: Case) -> Answer:
    started = time.process_time()
    with parallel_config(backend="sequential"):
        rule = otr_core.fit(
            case.study,
            **case.question,
            method="auto" if method == COMPLETE else method,
            evaluate=method == COMPLETE,
        ).rule
    seconds = time.process_time() - started
    effects = rule.effects(case.people)[case.truth.columns].to_numpy()
    return effects, rule.recommend(case.people)["recommended"].to_numpy(), seconds


def theirs(peer: str, found: list[Case], settings: argparse.Namespace) -> Iterator[Answer]:
    in_r = peer in ("grf", "policytree")
    command = [settings.rscript, HERE / "peers.R"] if in_r else [settings.python, HERE / "peers.py"]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(found))]
        for folder, (study, people, truth, _) in zip(folders, found, strict=True):
            # Most peers take neither text nor blanks, so all get indicators of both.
            x = pd.concat([study[people.columns], people], ignore_index=True)
            blank = x.isna().loc[:, x.isna().any()].add_suffix("_blank")
            x = pd.get_dummies(x).join(blank).astype(float)
            x = x.fillna(x.mean()).set_axis([f"x{j}" for j in range(x.shape[1])], axis=1)
            known = {"arm": truth.columns.get_indexer(study.arm), "y": study.y.to_numpy()}
            folder.mkdir()
            x[: len(study)].join(pd.DataFrame(known)).to_csv(folder / "study.csv", index=False)
            x[len(study) :].to_csv(folder / "people.csv", index=False)
        one_thread = os.environ | {
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONWARNINGS": "ignore",
        }
        try:
            printed = subprocess.check_output([*command, peer, *folders], env=one_thread, text=True)
        except (OSError, subprocess.CalledProcessError):
            print(f"{peer} could not be run, and is skipped", file=sys.stderr)
            return
        for folder, case, seconds in zip(folders, found, printed.split(), strict=True):
            effects = np.loadtxt(folder / "effects.csv", delimiter=",")
            yield effects, case.truth.columns[effects.argmax(1)], float(seconds)


def measure(name: str, settings: argparse.Namespace) -> Iterator[dict[str, object]]:
    found = cases(name, settings.seeds, settings.rows)
    attainable = np.mean([case.attainable for case in found])  # so that seeds are pooled
    for method in settings.methods.split(","):
        own = method in METHODS or method == COMPLETE
        answers = (ours(method, case) for case in found) if own else theirs(method, found, settings)
        for case, (effects, chosen, seconds) in zip(found, answers, strict=False):
            error = effects - case.truth.to_numpy()
            yield {
                "scenario": name,
                "method": method,
                "regret": (case.attainable - case.gain(chosen)) / attainable,
                # √PEHE against the first arm. A policy tree predicts no effects.
                "effect error": np.nan
                if method == "policytree"
                else np.sqrt(np.mean((error[:, 1:] - error[:, :1]) ** 2)),
                "seconds": seconds,
            }


def overall(table: pd.DataFrame, floor: float = REGRET_FLOOR, regret: bool = True) -> pd.Series:
    """The geometric mean over studies; for regret on measured surfaces, the plain mean."""
    if regret and table.index[0] in measured_surfaces.EVERY_SURFACE:
        return table.mean()
    return np.exp(np.log(table.clip(floor)).mean())


def show(results: pd.DataFrame) -> None:
    for quantity, floor in [("regret", REGRET_FLOOR), ("effect error", 0), ("seconds", 0)]:
        table = results.pivot_table(quantity, "scenario", "method", sort=False)
        table.loc["overall"] = overall(table, floor, quantity == "regret")
        for peer, method in [("grf", "auto"), ("policytree", COMPLETE), ("econml", COMPLETE)]:
            if quantity == "seconds" and {peer, method} <= set(table):
                table[f"{peer} / {method}"] = table[peer] / table[method]
        print(f"\n{quantity}\n{table.round(3).to_string()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites",
        nargs="*",
        default=["eight", "held_out", "twelve", "ten", "steps_everywhere", "ihdp"],
    )
    parser.add_argument("--methods", default=",".join(USUAL), help="ours, peers, or `boosting`")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rows", type=int, help="in place of each scenario's usual number")
    parser.add_argument("--python", default=sys.executable, help="one with econml and stochtree")
    parser.add_argument("--rscript", default="Rscript", help="one with grf and policytree")
    settings = parser.parse_args()
    ours(COMPLETE, cases("round_regions", 1, None)[0])  # loads the compiled kernels
    for suite in settings.suites:
        names = SUITES.get(suite, [suite])
        show(pd.DataFrame(row for name in names for row in measure(name, settings)))


if __name__ == "__main__":
    main()
