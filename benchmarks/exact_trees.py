"""Times `optimal_tree` against other exact solvers, in CPU seconds on one thread.

LOKY_MAX_CPU_COUNT=1 python -m benchmarks.exact_trees [--seeds 1 2] [--python PATH] [--rscript PATH]
python -m benchmarks.exact_trees --large

`--python` is an interpreter that has pystreed, and `--rscript` an Rscript that has policytree and
fastpolicytree. With neither, seed 0 is compared with the seconds recorded in peer_trees.csv.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.tree_cases import CASES, Case, draw
from otr_core.engines.exact import optimal_tree, warm_up

RECORDED = pd.read_csv(Path(__file__).with_name("peer_trees.csv"), index_col="case")
PEERS = ("policytree", "fastpolicytree", "streed")
MOST_THRESHOLDS = 2000  # STreeD needs a yes/no column for each
PATIENCE = 8  # CPU seconds for a peer that was not the fastest on seed 0
START_UP = 3  # CPU seconds that a peer may take to load and to read its input
LARGE = [
    Case(100_000, 10, 2, 0, 2, 1, 1.0),
    Case(100_000, 10, 2, 0, 2, 1, 0.0),
    Case(100_000, 20, 4, 64, 3, 1, 1.0),
    Case(100_000, 20, 4, 64, 3, 50, 0.0),
    Case(1_000_000, 30, 3, 0, 3, 100, 1.0),
    Case(20_000, 1000, 2, 0, 4, 20, 1.0),
]

# Each prints the CPU seconds of the fit alone, and the total reward of its tree.
STREED = """
import sys, time, numpy as np, pystreed
path, columns, arms, depth, leaf = sys.argv[1], *map(int, sys.argv[2:])
x, rewards = np.split(np.fromfile(path).reshape(-1, columns + arms), [columns], axis=1)
x = np.column_stack([c <= t for c in x.T for t in np.unique(c)[:-1]]).astype(np.intc)
costs = rewards.max(1, keepdims=True) - rewards
model = pystreed.STreeDInstanceCostSensitiveClassifier(max_depth=depth, min_leaf_node_size=leaf)
began = time.process_time()
model.fit(x, costs)
print(time.process_time() - began, rewards[np.arange(len(x)), model.predict(x)].sum())
"""
R = """
given <- commandArgs(TRUE); size <- as.integer(given[2:5])
data <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), ncol = sum(size[1:2]),
               byrow = TRUE)
x <- data[, seq_len(size[1])]; rewards <- data[, -seq_len(size[1])]
library(policytree); solver <- %s
took <- system.time(tree <- solver(x, rewards, depth = size[3], min.node.size = size[4]))
earned <- sum(rewards[cbind(seq_len(nrow(x)), predict(tree, x))])
cat("\\n", took[[1]] + took[[2]], format(earned, digits = 15), "\\n")
"""


def run_peer(command: list[str], path: Path, case: Case, limit: float) -> tuple[float, float]:
    """Seconds and reward; `limit` and NaN if it was cut off, which can only flatter the peer."""
    sizes = map(str, (case.columns, case.arms, case.depth, case.min_leaf))
    seconds = int(limit) + 1 + START_UP
    done = subprocess.run(
        [*command, str(path), *sizes],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
    )
    if done.returncode < 0:
        return limit, np.nan
    if done.returncode:
        sys.exit(done.stderr)
    took, reward = map(float, done.stdout.split()[-2:])
    return took, reward


def compare(name: str, seed: int, commands: dict[str, list[str]], folder: Path) -> list[float]:
    """Print one row. Return the speed-ups over the fastest correct peer, and over the fastest."""
    case, recorded = CASES[name], RECORDED.loc[name]
    x, rewards = draw(case, seed)
    began = time.process_time()
    tree = optimal_tree(x, rewards, case.depth, case.min_leaf)
    ours = time.process_time() - began
    assert tree.status == "exact" and (seed or abs(tree.reward - recorded.optimum) < 1e-5)
    np.hstack([x, rewards]).tofile(folder / "input")
    correct = fastest = np.inf if commands else recorded.fastest_seconds
    cells = dict.fromkeys(PEERS, "")
    thresholds = sum(len(np.unique(column)) - 1 for column in x.T)
    # The likely winner goes first; the others are cut off once they cannot beat it.
    for peer in sorted(commands, key=lambda peer: peer != recorded.fastest_peer):
        if peer == "streed" and thresholds > MOST_THRESHOLDS:
            continue
        limit = 120 if peer == recorded.fastest_peer else min(correct, PATIENCE)
        took, reward = run_peer(commands[peer], folder / "input", case, limit)
        assert not reward > tree.reward + 1e-5, f"{peer} found a better tree"
        wrong = reward < tree.reward - 1e-5
        cells[peer] = "over " * bool(np.isnan(reward)) + f"{took:.3g}" + ", not optimal" * wrong
        fastest, correct = min(fastest, took), correct if wrong else min(correct, took)
    ratios = [correct / ours, fastest / ours]
    row = [name, str(seed), f"{ours:.3f}", *cells.values(), *(f"{r:.0f}" for r in ratios)]
    print("|", " | ".join(row), "|", flush=True)
    return ratios


def time_large(case: Case) -> str:
    warm_up()
    x, rewards = draw(case, 1)
    began, clock = time.process_time(), time.perf_counter()
    tree = optimal_tree(x, rewards, case.depth, case.min_leaf)
    cpu, wall = time.process_time() - began, time.perf_counter() - clock
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    status = f"{tree.status} (grid {tree.grid}, look-ahead {tree.lookahead})"
    return f"| {case} | {status} | {cpu:.1f} | {wall:.1f} | {peak:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--python")
    parser.add_argument("--rscript")
    parser.add_argument("--large", action="store_true")
    given = parser.parse_args()
    if given.large:
        print("| Input | Status | CPU seconds | Seconds | Peak MB |\n|---|---|---|---|---|")
        # A process each, so that the peak memory is that input's own.
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            for row in pool.map(time_large, LARGE):
                print(row, flush=True)
        return

    warm_up()
    with tempfile.TemporaryDirectory() as temporary:
        folder, commands = Path(temporary), {}
        if given.python:
            commands["streed"] = [given.python, "-c", STREED]
        if given.rscript:
            for solver in ("fastpolicytree::fastpolicytree", "policytree::policy_tree"):
                script = (folder / solver.split("::")[0]).with_suffix(".R")
                script.write_text(R % solver)
                commands[script.stem] = [given.rscript, str(script)]
        print(f"| Case | Seed | Ours | {' | '.join(PEERS)} | × correct | × any |")
        print("|---" * 8 + "|")
        seeds = given.seeds if commands else [0]
        ratios = [compare(name, seed, commands, folder) for name in CASES for seed in seeds]
    for peer, found in zip(("correct peer", "peer"), np.transpose(ratios), strict=True):
        found = found[np.isfinite(found)]
        mean = np.exp(np.log(found).mean())
        print(f"Against the fastest {peer}: geometric mean {mean:.0f}, least {found.min():.1f}.")


if __name__ == "__main__":
    main()
