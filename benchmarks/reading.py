"""How long a large CSV file takes to read, against pandas: `python -m benchmarks.reading`."""

import argparse
import io
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from otr_core.tables.reading import read_table

BLOCK_CELLS = 250_000


def simulated_block(form: str) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    count = {"wide": 1000, "codes": 100}.get(form, 12)
    rows = BLOCK_CELLS // count
    table = pd.DataFrame(rng.normal(50, 20, (rows, count))).add_prefix("x")
    if form == "numbers":
        return table
    if form == "codes":
        return (table // 20).clip(lower=0).astype(int)
    table = table.round(2).mask(rng.random(table.shape) < 0.05)
    return table.assign(
        age=rng.integers(18, 90, rows),
        smoker=rng.integers(0, 2, rows),
        arm=rng.choice(["None", "Drug A", "Drug B"], rows),
        site=rng.choice(["Muñoz Clinic", "St Mary's, North", "General"], rows),
        visit=np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
    )


def seconds(read: Callable[[], object]) -> float:
    """The better CPU time of two runs."""
    times = []
    for _ in range(2):
        start = time.process_time()
        read()
        times.append(time.process_time() - start)
    return min(times)


def read_with_pandas(data: bytes, **dialect: str) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(data), **dialect)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=200)
    size = parser.parse_args().megabytes * 1_000_000
    print("| File | Rows | Columns | read_table (s) | pandas (s) | Ratio |\n" + "|---" * 6 + "|")
    for form in ("numbers", "codes", "mixed", "wide", "European"):
        european = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
        dialect = european if form == "European" else {}
        block, written = simulated_block(form), io.BytesIO()
        block.to_csv(written, index=False, **dialect)
        header, body = written.getvalue().split(b"\n", 1)
        repeats = -(-size // len(body))
        data = header + b"\n" + body * repeats
        ours = seconds(partial(read_table, data))
        theirs = seconds(partial(read_with_pandas, data, **dialect))
        shape = f"{len(block) * repeats:,} | {block.shape[1]:,}"
        print(f"| {form} | {shape} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.1f} |")


if __name__ == "__main__":
    main()
