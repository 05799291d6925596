"""How often each check comforts wrongly: `python -m benchmarks.checks [NAME ...]`

Each study is simulated, and built either to violate what its check looks at or to satisfy it.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import otr_core
from otr_core.basics.arrays import Floats
from otr_core.report.diagnostics import Diagnosis, Status

COMFORTING: tuple[Status, ...] = ("good", "untestable")  # the best that each check can say


class Case(NamedTuple):
    check: str
    violated: bool
    rows: int
    log_odds: Callable[[Floats, Floats], Floats]  # of the arm, from the covariate and a hidden one
    hidden_pull: float = 0.0  # on the outcome, where the covariate's is 1
    effect: Callable[[Floats], Floats] = np.zeros_like
    settings: dict[str, Any] = {}  # noqa: RUF012
    recorded: bool = False  # whether the table holds the hidden factor, unused


CONTROL = {"negative_control": "earlier"}
CASES = {
    "steep-choice": Case("overlap", True, 500, lambda x, u: 2 * x),
    "never-the-top-tenth": Case("overlap", True, 500, lambda x, u: np.where(x > 1.28, -50.0, 0.0)),
    "mild-choice": Case("overlap", False, 500, lambda x, u: 0.4 * x),
    "not-really-randomized": Case(
        "balance", True, 300, lambda x, u: 0.5 * x, settings={"propensity": "randomized"}
    ),
    "small-and-steep": Case(
        "balance", True, 100, lambda x, u: 4 * x, settings={"population": "everyone"}
    ),
    "weighting-works": Case("balance", False, 1000, lambda x, u: 0.5 * x),
    "same-effect-for-all": Case(
        "ranking", True, 300, lambda x, u: 0 * x, 0, np.ones_like, {"propensity": "randomized"}
    ),
    "effect-varies": Case(
        "ranking", False, 300, lambda x, u: 0 * x, 0, lambda x: x, {"propensity": "randomized"}
    ),
    "hidden-twin": Case("confounding", True, 1000, lambda x, u: 0.5 * (x + u) - 1, 1),
    "weak-covariate": Case("confounding", True, 1000, lambda x, u: 0.5 * u, 0.7),
    "strong-unused-column": Case("confounding", True, 500, lambda x, u: u, 1, recorded=True),
    "large-real-effect": Case("confounding", False, 1000, lambda x, u: 0.2 * x, 0, np.ones_like),
    "control-shares-the-bias": Case(
        "negative_control", True, 1000, lambda x, u: 0.5 * u, 1, settings=CONTROL
    ),
    "no-bias": Case("negative_control", False, 1000, lambda x, u: 0.5 * x, 1, settings=CONTROL),
}


def fit_case(case: Case, seed: int) -> otr_core.Result:
    rng = np.random.default_rng(seed)
    x, hidden, noise, earlier_noise = rng.normal(size=(4, case.rows))
    arm = rng.random(case.rows) < expit(case.log_odds(x, hidden))
    y = x + case.hidden_pull * hidden + arm * case.effect(x) + noise
    table = pd.DataFrame({"x": x, "arm": np.where(arm, "drug", "control"), "y": y})
    if case.recorded:
        table["severity"] = hidden
    if case.check == "negative_control":
        table["earlier"] = x + hidden + earlier_noise
    return otr_core.fit(
        table,
        treatment="arm",
        outcome="y",
        better="higher",
        covariates=["x"],
        method="q",
        evaluate=case.check == "ranking",
        seed=seed,
        **case.settings,
    )


def diagnosis(result: otr_core.Result, code: str) -> Diagnosis:
    return next(found for found in result.checks[0].all if found.code == code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=100)
    given = parser.parse_args()
    for name in given.names:
        case = CASES[name]
        found = Counter(diagnosis(fit_case(case, s), case.check).status for s in range(given.runs))
        share = sum(found[status] for status in COMFORTING) / given.runs
        error = np.sqrt(share * (1 - share) / given.runs)
        kind = "false comfort" if case.violated else "passes"
        print(
            f"{case.check} | {name} | {kind} {share:.0%} ± {error:.0%} | {dict(found)}", flush=True
        )


if __name__ == "__main__":
    main()
