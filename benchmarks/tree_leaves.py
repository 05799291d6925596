"""How often the interval of a leaf covers its true advantage, on simulated studies.

python -m benchmarks.tree_leaves [--runs 40]
"""

import argparse

import numpy as np
import pandas as pd

import otr_core
from benchmarks import scenarios

# A scenario, a method and its options. Forcing splits where nobody differs is the hardest case.
SETTINGS: list[tuple[str, str, dict[str, float]]] = [
    ("no_effect", "tree", {"depth": 2}),
    ("no_effect", "tree", {"depth": 3}),
    ("no_effect_four_arms", "tree", {"depth": 2}),
    ("no_effect_rare_event", "tree", {"depth": 2}),
    ("no_effect", "aipw_tree", {"min_gain": 0}),
    ("same_for_all", "tree", {"depth": 2}),
    ("three_lines", "tree", {}),
    ("tree_regime", "tree", {}),
    ("tree_regime", "ipw_tree", {}),
]


def no_effect(name: str, seed: int, rows: int = 600) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    people = scenarios.frame(rng.normal(size=(rows, 5)))
    y = rng.binomial(1, 0.1, rows) if "rare" in name else people.x1 + rng.normal(size=rows)
    return people.assign(arm=rng.choice(scenarios.arm_names(4 if "four" in name else 2), rows), y=y)


def leaves_and_truth(name: str, method: str, options: dict[str, float], seed: int) -> pd.DataFrame:
    known = name in scenarios.SCENARIOS
    table = scenarios.sample(name, seed) if known else no_effect(name, seed)
    result = otr_core.fit(
        table,
        treatment="arm",
        outcome="y",
        better="higher",
        covariates=list(table.columns[:-2]),
        method=method,
        options=options,
        seed=seed,
        evaluate=False,
    )
    evidence = result.trees[0]
    leaves = evidence.leaves.dropna().assign(truth=0.0, seed=seed)
    if known:
        people, means = scenarios.population(name, 50_000)
        leaf = evidence.tree.leaves(evidence.rule.encoder.encode(people)[0])[0]
        by_leaf = means.groupby(leaf).mean()
        leaves["truth"] = [
            by_leaf.loc[node, arm] - by_leaf.loc[node, against]
            for node, arm, against in leaves[["arm", "against"]].itertuples()
        ]
    return leaves


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    runs = parser.parse_args().runs
    print("| Study | Method | Leaves | Covered | Trees with all covered | Plain interval | Width |")
    print("|---|---|---|---|---|---|---|")
    for name, method, options in SETTINGS:
        found = pd.concat(leaves_and_truth(name, method, options, seed) for seed in range(runs))
        covered = found.truth.between(found.low, found.high)
        # The upper half is not widened for the search, so mirroring it gives the plain interval.
        half = found.high - found.advantage
        plain = (found.truth - found.advantage).abs() <= half
        width = ((found.high - found.low) / (2 * half)).median()
        print(
            f"| {name} | {method} {options or ''} | {len(found)} | {covered.mean():.1%} "
            f"| {covered.groupby(found.seed).all().mean():.0%} | {plain.mean():.1%} "
            f"| {width:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
