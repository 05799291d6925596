import subprocess
import sys

import numpy as np

from otr_core import optimal_tree
from otr_core.engines.lookahead import short_tree
from tests.samples import numbers


def test_it_finds_an_interaction_as_the_exact_search_does():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1000, 5))
    rewards = np.c_[np.zeros(1000), np.sign(x[:, 1] * x[:, 3])]
    tree, earned = short_tree(numbers(x), rewards, 2, 20, rng)
    assert earned > 0.93 * optimal_tree(x, rewards, 2, 20).reward
    assert np.unique(tree.leaves(x), return_counts=True)[1].min() >= 20


def test_the_default_fit_needs_neither_the_exact_search_nor_scikit_learn():
    script = (
        "import sys; sys.modules.update({'otr_core.engines.exact': None, 'sklearn': None})\n"
        "from tests.studies import fit, trial\n"
        "result = fit(trial(), method='auto', folds=2); result.summary()\n"
        "print(result.rule.short_trees[1].agreement)"
    )
    assert float(subprocess.check_output([sys.executable, "-c", script])) > 0.95
