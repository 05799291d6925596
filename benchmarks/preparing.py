"""Time and memory to join 5,000,000 simulated visits and reduce them to 500,000 people.

python -m benchmarks.preparing
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import otr_core

PEOPLE, VISITS = 500_000, 5_000_000
VALUES = [
    {"how": "last", "column": "value", "when": "before"},
    {"how": "mean", "column": "value", "when": "after"},
    {"how": "count", "when": "before"},
    {"how": "any", "each": "program", "when": "after"},
]
SUMMARY = {"step": "summarize", "on": "id", "order": "day", "decision": "start", "values": VALUES}
PLANS: dict[str, list[dict[str, Any]]] = {
    "join, then one row per person": [
        {"step": "join", "table": "visits", "other": "people", "on": "id"},
        SUMMARY | {"table": "visits"},
    ],
    "summed up for each person": [SUMMARY | {"table": "people", "other": "visits"}],
}


def write_files(folder: Path) -> None:
    """IDs are text with leading zeros, and the visits are in no order."""
    rng = np.random.default_rng(0)
    ids = pd.array([f"{number:08d}" for number in range(PEOPLE)], dtype="str")
    days = pd.array(pd.date_range("2024-01-01", periods=365).strftime("%Y-%m-%d"), dtype="str")
    programs = pd.array(["tutoring", "mentoring", "grant"], dtype="str")
    people = {
        "id": ids,
        "start": days.take(rng.integers(100, 200, PEOPLE)),
        "age": rng.integers(18, 90, PEOPLE),
        "sex": rng.choice(["F", "M"], PEOPLE),
    }
    visits = {
        "id": ids.take(rng.permutation(VISITS) % PEOPLE),
        "day": days.take(rng.integers(0, 365, VISITS)),
        "program": programs.take(rng.integers(0, 3, VISITS)),
        "value": rng.normal(50, 10, VISITS).round(1),
    }
    for name, columns in {"people": people, "visits": visits}.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)


def measure(folder: Path, plan: str) -> None:
    started = time.process_time()
    tables = {name: otr_core.read_table(folder / f"{name}.csv") for name in ("people", "visits")}
    read = time.process_time()
    table = otr_core.prepare(tables, PLANS[plan])
    done = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e6
    )
    print(
        f"{plan}: {len(table):,} rows. CPU time: reading {read - started:.1f} s, "
        f"steps {done - read:.1f} s. Peak memory: {peak:.2f} GB."
    )


def main() -> None:
    """Each part has a process of its own, so that its peak memory is its own."""
    match sys.argv[1:]:
        case [folder]:
            write_files(Path(folder))
        case [folder, plan]:
            measure(Path(folder), plan)
        case _:
            with tempfile.TemporaryDirectory() as folder:
                for part in ([], *([plan] for plan in PLANS)):
                    subprocess.run(
                        [sys.executable, "-m", "benchmarks.preparing", folder, *part], check=True
                    )


if __name__ == "__main__":
    main()
