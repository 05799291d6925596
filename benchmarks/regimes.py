"""The interpretable methods against known truth: `python -m benchmarks.regimes`"""

import numpy as np
import pandas as pd

import otr_core
from benchmarks import scenarios
from otr_core.rules.regions import decision_intervals
from otr_core.tables import simulated
from otr_core.tables.examples import EXAMPLES


def fitted(scenario: str, seed: int, method: str) -> otr_core.Rule:
    table = scenarios.sample(scenario, seed)
    question = {"treatment": "arm", "outcome": "y", "better": "higher"}
    covariates = table.columns.drop(["arm", "y"])
    return otr_core.fit(
        table, **question, covariates=covariates, method=method, evaluate=False
    ).rule


def tree_accuracy(method: str, seed: int) -> float:
    people, truth = scenarios.population("tree_regime")
    advice = fitted("tree_regime", seed, method).recommend(people).recommended
    return float((advice == truth.idxmax(axis=1)).mean())


def threshold(seed: int) -> float:
    return decision_intervals(fitted("one_confounder", seed, "q").stage(), np.zeros(1), 0)[0].high


def two_stage_value(method: str, seed: int) -> float:
    """The mean outcome of new people who follow a regime learned from 500 rows."""
    table = simulated.two_stages(simulated.Rng(seed), 500)
    stages = EXAMPLES["two_stages"].spec.stages
    rule = otr_core.fit(
        table, stages=stages, outcome="outcome", better="higher", method=method, evaluate=False
    ).rule
    rng = simulated.Rng(2**31)
    x = rng.normal(size=(20_000, 5))
    people = pd.DataFrame(x, columns=stages[0].covariates)
    people["first"] = rule.recommend(people).recommended
    first = simulated.first_reward(x, pd.Index(list("ABC")).get_indexer(people["first"]))
    people["interim"] = interim = rng.normal(first)
    second = pd.Index(list("ABC")).get_indexer(rule.recommend(people, stage=2).recommended)
    return float((first + simulated.second_reward(x, interim, second)).mean())


def show(label: str, values: list[float]) -> None:
    print(f"{label}: {np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}")


if __name__ == "__main__":
    for name in ("aipw_tree", "ipw_tree", "tree"):
        show(f"tree_regime, best arm, {name}", [tree_accuracy(name, seed) for seed in range(30)])
    show("one_confounder, threshold, q", [threshold(seed) for seed in range(30)])
    for name in ("aipw_tree", "tree", "auto"):
        show(f"two stages, value, {name}", [two_stage_value(name, seed) for seed in range(50)])
