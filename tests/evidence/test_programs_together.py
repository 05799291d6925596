"""How often two programs are said to reinforce each other or to overlap, when they do neither."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

from otr_core.basics.arrays import Features
from otr_core.basics.units import Units
from otr_core.evidence.programs import ProgramEvidence
from otr_core.report.programs import program_sentences
from otr_core.rules.outcome import Scale
from otr_core.rules.programs import Programs
from otr_core.scoring.scores import Scores, doubly_robust
from tests.policy.test_programs import BOTH, factorial
from tests.studies import fit

NAMES = ("p", "q", "r")
HAS = (np.arange(8)[:, None] >> np.arange(3)) & 1  # (arms, programs)
PROGRAMS = Programs.of(NAMES, tuple(" + ".join(np.compress(has, NAMES)) or "none" for has in HAS))
COUNT, FIRST_TWO = HAS.sum(1), HAS[:, 0] * HAS[:, 1]
DRAWS = 150
MOST_FALSE = binom.ppf(0.95, DRAWS, 0.05)  # what a true rate of 5% can give by luck


def says_so(seed, means, noise, uptake):
    """Three programs, which those at risk take more often. The outcome model is a little off."""
    rng, rows = np.random.default_rng(seed), 1500
    x = rng.normal(size=(rows, 1))
    chance = expit(uptake - 0.5 * x)
    arm = (rng.uniform(size=(rows, 3)) < chance) @ (1, 2, 4)
    chances, expected = chance**COUNT * (1 - chance) ** (3 - COUNT), means(x)[range(rows), arm]
    y = expected + noise(rng, size=rows) if noise else 1.0 * (rng.uniform(size=rows) < expected)
    predicted = means(0.8 * x)
    scores = Scores(
        *(Features(x, np.zeros(1, int)), arm, y, Units.independent(rows), 0 * arm, HAS, not noise),
        propensities=chances,
        predictions=predicted,
        doubly_robust=doubly_robust(arm, y, chances, predicted),
        prices=np.zeros(8),
    )
    pairs = ProgramEvidence(PROGRAMS, scores, Scale("y", "number", 1, 0)).pairs()
    assert len(pairs) == 3
    return any(pair.reading in ("reinforce", "overlap") for pair in pairs)


@pytest.mark.parametrize(
    ("means", "noise", "uptake"),
    [
        (lambda x: x + 0.5 * COUNT, np.random.Generator.normal, -1.2),
        (lambda x: x + 0.5 * COUNT, np.random.Generator.lognormal, -1.8),
        (lambda x: expit(1 + 0.7 * x + 0.9 * COUNT), None, -1.8),
        (lambda x: expit(-3 + 0.7 * x + 0.9 * COUNT), None, 0),
        (lambda x: 0.3 + 0.1 * np.tanh(x) + 0.18 * COUNT, None, 0),
    ],
    ids=["normal", "skewed", "odds multiply, few have two", "odds multiply", "chances add"],
)
def test_false_reports_are_at_most_one_in_twenty(means, noise, uptake):
    assert sum(says_so(seed, means, noise, uptake) for seed in range(DRAWS)) <= MOST_FALSE


def test_an_overlap_in_chances_and_in_odds_is_found():
    def means(x):
        return expit(0.7 * x + 0.9 * COUNT - 1.5 * FIRST_TWO)

    assert np.mean([says_so(seed, means, None, 0) for seed in range(20)]) >= 0.9


def test_a_ceiling_is_named_and_not_called_an_overlap():
    table = factorial(4000)
    chance = expit(2 * (table.tutoring + table.grant) - 0.5)
    table["y"] = 1 * (np.random.default_rng(0).uniform(size=len(table)) < chance)
    sentence = program_sentences(fit(table, treatment=BOTH, evaluate=False))[-1]
    assert "are not shown to reinforce each other or to overlap" in sentence
    assert "cannot keep adding up" in sentence
