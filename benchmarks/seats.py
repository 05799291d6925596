"""Seats and terms on the simulated university: python -m benchmarks.seats gain|change|speed"""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd

import otr_core
from benchmarks.registrar import COVARIATES, PROGRAMS, chance_of_staying, university
from otr_core.basics.run import Run
from otr_core.evidence.seats import risk_first
from otr_core.evidence.terms import TermEvidence
from otr_core.rules.offer import Offer
from otr_core.rules.programs import Programs
from otr_core.rules.seats import Seating
from otr_core.scoring.crossfit import score_study
from otr_core.tables.mapping import build_study
from otr_core.tables.terms import read_terms

SEATS: dict[Any, int] = dict(zip(PROGRAMS, [230, 180, 90], strict=True))
QUESTION: dict[str, Any] = {
    "treatment": PROGRAMS,
    "outcome": "stayed",
    "better": "higher",
    "covariates": COVARIATES,
    "cluster": "student_id",
    "period": "term",
    "where": [{"column": "term_number", "test": "<", "value": 4}],
}


def gain(seed: int) -> dict[str, float]:
    """Extra students who stay in the last term, by the truth, over giving no program."""
    school = university(seed)
    result, cohort = otr_core.fit(school.table, **QUESTION), school.table.query("term == '2025FA'")
    page, truth = otr_core.deans_page(result, cohort, SEATS), school.truth.loc[cohort.index]
    seating, everyone = page.seating, np.arange(len(cohort))
    true = np.column_stack(
        [chance_of_staying(truth, [a] * len(cohort)) for a in seating.programs.arms]
    )
    best = Seating(seating.programs, seating.offer, seating.reference, true)
    # The simulation's own uptake in that term is today's practice.
    had = [" + ".join(np.array(PROGRAMS)[row]) for row in (cohort[PROGRAMS] == "Y").to_numpy()]
    nothing, current = true[:, seating.reference].sum(), chance_of_staying(truth, had).sum()
    rule, ideal, by_risk = (
        true[everyone, arm].sum()
        for arm in (seating.draw.arm, best.draw.arm, risk_first(seating, page.found.response))
    )
    rank = np.argsort(np.argsort(page.found.response[:, seating.reference]))
    stacked = [" + ".join(name for name in SEATS if place < SEATS[name]) for place in rank]
    assert page.promise is not None
    promised, over_risk = page.promise.over_current, page.promise.over_risk_first
    return {
        "rule": rule - nothing,
        "best": ideal - nothing,
        "risk_first": by_risk - nothing,
        "riskiest_get_all": chance_of_staying(truth, stacked).sum() - nothing,
        "share_of_best": (rule - nothing) / (ideal - nothing),
        "over_current": rule - current,
        "promised": promised.estimate,
        "half_width": (promised.high - promised.low) / 2,
        "covered": promised.low <= rule - current <= promised.high,
        "risk_first_covered": over_risk.low <= rule - by_risk <= over_risk.high,
        "false_change": bool(result.adjustment.changes),
    }


def change(seed: int, ends: str | None) -> dict[str, float]:
    """The search alone, which needs no rule. A program that stopped is closed in the rule."""
    spec = otr_core.Spec.build(**QUESTION)
    study = build_study(university(seed, tutoring_ends=ends).table, spec)
    terms, scores = read_terms(study.source, spec), score_study(study, Run(seed)).last
    found = TermEvidence.of(study.stages[0], terms, scores, study.outcome.scale).changes()
    tutoring = [each for each in found if each.program == "tutoring"]
    return {
        "reported": bool(found),
        "tutoring_stopped": any(each.stopped for each in tutoring),
        "right_term": any(terms.labels[each.term] == ends for each in tutoring),
    }


def speed(seed: int) -> dict[str, float]:
    """CPU seconds of `allocate` for 50,000 people and five programs."""
    rng, names, rows = np.random.default_rng(seed), list("abcde"), 50_000
    x, given = rng.normal(size=(rows, 5)), rng.integers(2, size=(rows, 5))
    table = pd.DataFrame(x).add_prefix("x").join(pd.DataFrame(given, columns=names))
    table = table.assign(y=((1 + x) * given).sum(1) + rng.normal(size=rows), group=x[:, 0] > 1)
    question: dict[str, Any] = {
        "outcome": "y",
        "better": "higher",
        "covariates": list(table.columns[:5]),
    }
    rule = otr_core.fit(
        table.head(4000), treatment=names, method="q", evaluate=False, **question
    ).rule
    assert len(Programs.of(names, rule.stage().arms).names) == 5
    seats: dict[Any, int] = dict(zip(names, [6000, 5000, 4000, 3000, 2000], strict=True))
    money = dict(zip(names, [300, 450, 1000, 120, 700], strict=True))
    offers = {
        "seats": Offer(seats),
        "every_limit": Offer(seats, money, 7e6, 2, "group", {"True": 0.3}, lottery=0.1),
    }
    seconds = {}
    for name, offer in offers.items():
        start = time.process_time()
        rule.allocation(table, offer)
        seconds[name] = time.process_time() - start
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["gain", "change", "speed"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--ends", help="the term from which tutoring does nothing")
    given, rows = parser.parse_args(), []
    measure = {"gain": gain, "speed": speed, "change": lambda seed: change(seed, given.ends)}
    for seed in range(given.seeds):
        rows.append(measure[given.study](seed))
        print(seed, {name: round(float(value), 2) for name, value in rows[-1].items()}, flush=True)
    print(pd.DataFrame(rows).astype(float).agg(["mean", "sem", "min", "max"]).T.round(3))


if __name__ == "__main__":
    main()
