"""Every speed target: `python -m benchmarks.speed [NAME ...]`

Each measurement runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

import otr_core
from benchmarks.public_studies import FOLDER, fit_study
from otr_core.tables.simulated import Rng, draw_arm


def study(rows: int, columns: int, arms: int) -> pd.DataFrame:
    """Simulated and confounded, with numbers, counts, a category and blanks."""
    rng = Rng(7)
    x = rng.normal(size=(rows, columns))
    spread = np.linspace(-1, 1, arms)
    arm = draw_arm(rng, np.outer(0.4 * x[:, 0], spread))
    effect = spread[arm] * (0.5 * x[:, 1] + 0.6 * (x[:, 2] > 0.3) - 0.2)
    y = rng.normal(x[:, 0] + np.abs(x[:, 3]) + 0.5 * x[:, 4] * x[:, 5] + effect)
    table = pd.DataFrame(x).add_prefix("x")
    table["x4"], table["x6"] = (3 * table.x4).round(), table.x6.mask(rng.uniform(size=rows) < 0.05)
    table["x7"] = rng.choice(list("abcde"), rows)
    return table.assign(arm=arm, y=y)


def analyse(table: pd.DataFrame, **settings: Any) -> otr_core.Result:
    question = {"treatment": "arm", "outcome": "y", "better": "higher"}
    result = otr_core.fit(
        table, **question, covariates=table.columns.drop(["arm", "y"]), **settings
    )
    result.summary()
    return result


def timed(work: Callable[[], object]) -> str:
    """By the clock, and in CPU time, which other work on the machine changes far less."""
    started, spent = time.perf_counter(), sum(os.times()[:4])
    work()
    return f"{time.perf_counter() - started:.2f} s ({sum(os.times()[:4]) - spent:.1f} s of CPU)"


def analysis(rows: int, columns: int, arms: int) -> str:
    analyse(study(500, 10, arms))  # loads the compiled kernels
    table = study(rows, columns, arms)
    return timed(lambda: analyse(table))


def many_levels() -> str:
    analyse(study(500, 10, 2))
    table = study(5000, 10, 2).assign(site=[f"site {n}" for n in Rng(0).randint(500, size=5000)])
    return timed(lambda: analyse(table))


def stroke_trial() -> str:
    if not FOLDER.is_dir():
        return "skipped"
    analyse(study(5000, 10, 2))
    return timed(lambda: fit_study("Stroke").summary())


def first_fit() -> str:
    """In a process of its own, whose cache of compiled kernels is empty."""
    program = "from benchmarks.speed import analyse, study; analyse(study(500, 10, 2))"
    with tempfile.TemporaryDirectory() as cache:
        empty = os.environ | {"NUMBA_CACHE_DIR": cache}
        return timed(lambda: subprocess.run([sys.executable, "-c", program], check=True, env=empty))


def advising(method: str) -> str:
    rule, people = analyse(study(20_000, 30, 3), method=method).rule, study(1_000_000, 30, 3)
    return timed(lambda: rule.recommend(people))


def allocating() -> str:
    rule, people = analyse(study(8000, 10, 8), method="q").rule, study(50_000, 10, 8)
    return timed(lambda: rule.allocate(people, seats={arm: 3000 for arm in range(8) if arm != 3}))


def one_person() -> str:
    table = study(2000, 30, 3)
    with tempfile.TemporaryDirectory() as folder:
        rule, person = Path(folder, "rule.otr"), Path(folder, "person.csv")
        analyse(table).rule.save(rule)
        table.head(1).to_csv(person, index=False)
        command = [sys.executable, "-m", "otr_core", "recommend", str(rule), str(person)]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True))


def second_method() -> str:
    from otr_core.analysis.fitting import run

    table = study(20_000, 30, 3)
    first = analyse(table, method="q")
    spec = first.study.spec.changed(method="aipw_tree")
    reusing, afresh = (
        timed(lambda: run(table, spec, previous=first)),
        timed(lambda: run(table, spec)),
    )
    return f"{reusing}, against {afresh} afresh"


WORK: dict[str, tuple[str, Callable[[], str]]] = {
    "100k": ("100,000 rows, 30 covariates, 3 arms", lambda: analysis(100_000, 30, 3)),
    "1m": ("1,000,000 rows, 30 covariates, 3 arms", lambda: analysis(1_000_000, 30, 3)),
    "wide": ("2,000 rows, 500 covariates", lambda: analysis(2000, 500, 2)),
    "arms": ("5,000 rows, 16 arms", lambda: analysis(5000, 20, 16)),
    "levels": ("5,000 rows, a category of 500 levels", many_levels),
    "stroke": ("The International Stroke Trial", stroke_trial),
    "first": ("The first fit after installing", first_fit),
    "reuse": ("A second method on 20,000 rows", second_method),
    "tree": ("Recommending for 1,000,000 people, tree", lambda: advising("tree")),
    "ensemble": ("Recommending for 1,000,000 people, default", lambda: advising("auto")),
    "seats": ("Seats for 50,000 people in 8 arms", allocating),
    "person": ("`otr recommend` for one person", one_person),
}


def measured(name: str) -> str:
    label, work = WORK[name]
    seconds, peak = work(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"| {label} | {seconds} | {peak:.1f} GB |"


# The rest of the table comes from these benchmarks. Peers that are not installed are skipped.
OTHERS = {
    "grf": "regret twelve --seeds 2 --methods auto+evidence,grf,policytree",
    "econml": "regret round_regions --rows 50000 --seeds 1 --methods auto+evidence,econml",
    "app": "web_app start pages",
    "desk": "desk",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*WORK, *OTHERS])
    parser.add_argument("--python", default=sys.executable, help="one with econml")
    parser.add_argument("--rscript", default="Rscript", help="one with grf and policytree")
    given = parser.parse_args()
    for name in given.names:
        if name in WORK:
            with ProcessPoolExecutor(1) as process:
                print(process.submit(measured, name).result(), flush=True)
            continue
        module, *flags = OTHERS[name].split()
        flags += ["--python", given.python, "--rscript", given.rscript] * (module == "regret")
        subprocess.run([sys.executable, "-m", f"benchmarks.{module}", *flags], check=True)


if __name__ == "__main__":
    main()
