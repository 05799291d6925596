"""The neural methods, worst-group training and the audit, against known truth.

python -m benchmarks.networks ihdp FILE      TARNet on each IHDP replication in FILE
python -m benchmarks.networks minority       DRO on the neglected minority, for several methods
python -m benchmarks.networks audit          how often the audit flags a gap, with and without one
python -m benchmarks.networks scale [ROWS]   one TARNet rule on a large table
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import otr_core
from benchmarks import scenarios
from otr_core.analysis.fitting import run
from otr_core.experiments.known_effects import SIMULATIONS
from otr_core.experiments.running import Design, run_experiment
from otr_core.experiments.text import change_lines
from otr_core.tables.simulated import Rng

IHDP_COVARIATES = [f"x{number}" for number in range(1, 26)]
AUDITS = 100


def ihdp(file: str) -> None:
    """Out-of-sample √PEHE on the standard split, and the CPU time of each whole `fit`."""
    errors, seconds = [], []
    for _, table in pd.read_csv(file).groupby("rep"):
        training, test, started = (
            table[table.test == 0],
            table[table.test == 1],
            time.process_time(),
        )
        rule = otr_core.fit(
            training,
            treatment="treatment",
            outcome="y_factual",
            better="higher",
            covariates=IHDP_COVARIATES,
            reference="0",
            method="tarnet",
            evaluate=False,
        ).rule
        effect = rule.effects(test)["1"]
        seconds.append(time.process_time() - started)
        errors.append(float(np.sqrt(np.mean((effect - (test.mu1 - test.mu0)) ** 2))))
    found = pd.Series(errors)
    print(f"√PEHE: mean {found.mean():.3f} ± {found.sem():.3f}, median {found.median():.3f}")
    print(f"CPU seconds: first {seconds[0]:.1f}, then a median of {np.median(seconds[1:]):.2f}")


def minority() -> None:
    methods = ["tarnet", "q", "auto", "aipw_tree"]
    design = Design.build(methods=methods, group_heads=[False], folds=[4], initializations=1)
    found = run_experiment([SIMULATIONS["minority"].study(design.datasets)], design)
    print("\n".join(change_lines(found)))


def audit() -> None:
    """Without a gap, the groups are dealt out at random."""
    simulation = SIMULATIONS["minority"]
    spec, flags = simulation.spec.changed(method="q", propensity="randomized"), []
    for seed in range(AUDITS):
        table = simulation.draw(Rng(seed), 800)
        table["random"] = Rng(AUDITS + seed).uniform(size=len(table)) < 0.2
        result = run(table, spec)
        for column in ("group", "random"):
            found = result.audit(column)
            assert found is not None
            flags += [(column, gap.measure, gap.differs) for gap in found.gaps.itertuples()]
            flags.append((column, "worse off", (found.groups.verdict == "worse").any()))
    table = pd.DataFrame(flags, columns=["column", "measure", "flagged"])
    print(table.pivot_table("flagged", "measure", "column").round(3))


def scale(rows: str = "1000000") -> None:
    table = scenarios.sample("unrelated_arms", 0, int(rows))
    people, truth = scenarios.population("unrelated_arms")
    started = time.process_time()
    rule = otr_core.fit(
        table,
        treatment="arm",
        outcome="y",
        better="higher",
        covariates=list(people),
        method="tarnet",
        evaluate=False,
    ).rule
    print(
        f"{time.process_time() - started:.0f} CPU seconds, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.1f} GB at most, "
        f"regret {scenarios.regret(truth, rule.recommend(people).recommended):.4f}"
    )


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (ihdp, minority, audit, scale)}
    if len(sys.argv) < 2 or sys.argv[1] not in tasks:
        sys.exit(__doc__)
    tasks[sys.argv[1]](*sys.argv[2:])
