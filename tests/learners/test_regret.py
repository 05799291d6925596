"""Guards against a collapse of the default method, on each kind of benchmark."""

import numpy as np
import pytest

from benchmarks import regret


def pooled_regret(name, seeds):
    cases = regret.cases(name, seeds)
    gains = [case.gain(regret.ours("auto", case)[1]) for case in cases]
    return 1 - np.sum(gains) / sum(case.attainable for case in cases)


def test_measured_surfaces():
    assert np.mean([pooled_regret(name, 4) for name in ("college_leavers", "older_patients")]) < 0.3


@pytest.mark.parametrize(
    ("name", "most"), [("tree_regime", 0.06), ("interaction_only", 0.08), ("few_treated", 0.05)]
)
def test_simulated_scenarios(name, most):
    assert pooled_regret(name, 2) < most
