"""What each part of the default method earns: `python -m benchmarks.ablation [SUITE ...]`

Each is taken out in turn, of the nuisance models too. IHDP is scored by √PEHE, the rest by regret.
"""

import argparse
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks import regret
from otr_core.learners import auto
from otr_core.learners.dense import noise
from otr_core.learners.dense.effects import fit_dense
from otr_core.learners.dense.prior import LEARNED
from otr_core.scoring.ensemble import members
from otr_core.scoring.ensemble.terms import starts

NEVER = 10**9


def without_member(*names: str) -> AbstractContextManager:
    return patch.dict(members.NEEDS, dict.fromkeys(names, (NEVER, 0)))


def with_prior(**changes: float) -> AbstractContextManager:
    return patch.object(auto, "fit_dense", partial(fit_dense, prior=LEARNED._replace(**changes)))


WITHOUT: dict[str, AbstractContextManager] = {
    "nothing": nullcontext(),
    "small_effects": patch.object(auto, "FEWEST_ROWS_FOR_SMALL_EFFECTS", NEVER),
    "robust_loss": patch.object(noise, "REACHES", np.array([np.inf])),
    "along_risk": with_prior(along_risk=0),
    "along_choice": with_prior(along_choice=0),
    "products": patch.object(starts, "MOST_PRODUCTS", 0),
    "terms": without_member(members.TERMS, members.TREES),
    "curves": without_member(members.RISK),
    "trees": without_member(members.TREES),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=["eight", "twelve", "ten", "steps_everywhere"])
    parser.add_argument("--without", default=",".join(WITHOUT))
    parser.add_argument("--seeds", type=int, default=4)
    parser.set_defaults(methods="auto", rows=None)
    settings = parser.parse_args()
    for suite in settings.suites:
        quantity, found = "effect error" if suite == "ihdp" else "regret", {}
        for part in settings.without.split(","):
            with WITHOUT[part]:
                names = regret.SUITES.get(suite, [suite])
                rows = pd.DataFrame(row for name in names for row in regret.measure(name, settings))
            found[part] = rows.groupby("scenario", sort=False)[quantity].mean()
        table = pd.DataFrame(found)
        table.loc["overall"] = regret.overall(table)
        print(f"\n{suite}, without\n{np.round(table, 3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
