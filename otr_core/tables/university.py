"""A simulated university, as its registrar exports it, with the truth beside it.

Tutoring helps students whose last GPA was under 2.5, mentoring helps first-generation students, and
a grant helps those whose unmet need is over 3,500. From the term `tutoring_ends` on, tutoring does
nothing. The outcome, enrolling in the next term, is not in the exports: it has to be derived, and
it cannot be known for the last term or for a student's fourth (they graduate). Nor is the last GPA:
it is a lag.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

TERMS = [f"{year}{half}" for year in range(2021, 2026) for half in ("SP", "FA")][1:]
PROGRAMS = ["tutoring", "mentoring", "grant"]
COVARIATES = [
    "hs_gpa",
    "last_gpa",
    "credits",
    "unmet_need",
    "pell",
    "first_gen",
    "college",
    "term_number",
]


class University(NamedTuple):
    students: pd.DataFrame  # export: a row per student
    terms: pd.DataFrame  # export: a row per student and term
    attendance: pd.DataFrame  # export: a row per visit to a program
    table: pd.DataFrame  # what preparing them should give: a row per student and term
    truth: (
        pd.DataFrame
    )  # on `table`'s index: log odds of staying with no program, and each program's effect


def expit(log_odds: Any) -> Any:
    """SciPy's is slow to import, and the first page lists this example."""
    return 1 / (1 + np.exp(-log_odds))


def university(seed: int = 0, intake: int = 1100, tutoring_ends: str | None = None) -> University:
    rng, rows, truths = np.random.RandomState(seed), [], []
    cohorts: list[pd.DataFrame] = []
    enrolled = pd.DataFrame()
    for number, term in enumerate(TERMS):
        if term.endswith("FA"):
            group = rng.choice(list("ABCDE"), intake, p=[0.52, 0.22, 0.15, 0.10, 0.01])
            poorer = np.isin(group, ["B", "C", "E"])
            cohorts.append(
                pd.DataFrame(
                    {
                        "student_id": 100_000 + intake * len(cohorts) + np.arange(intake),
                        "group": group,
                        "pell": np.where(rng.uniform(size=intake) < 0.25 + 0.25 * poorer, "Y", "N"),
                        "first_gen": np.where(
                            rng.uniform(size=intake) < 0.2 + 0.25 * poorer, "Y", "N"
                        ),
                        "hs_gpa": rng.normal(3.2 - 0.15 * poorer, 0.4).clip(2, 4).round(2),
                        "college": rng.choice(["Arts", "Business", "Science", "Health"], intake),
                    }
                )
            )
            ability = 1.2 * (cohorts[-1].hs_gpa - 3.15) + rng.normal(0, 0.4, intake)
            enrolled = pd.concat(
                [enrolled, cohorts[-1].assign(ability=ability, last_gpa=np.nan, term_number=0)],
                ignore_index=True,
            )
        n, first_gen = len(enrolled), enrolled.first_gen == "Y"
        now = enrolled.assign(
            term=term,
            term_number=enrolled.term_number + 1,
            credits=rng.choice([6, 9, 12, 15], n, p=[0.08, 0.12, 0.4, 0.4]),
            unmet_need=rng.normal(1000 + 3000 * (enrolled.pell == "Y"), 2000).clip(0).round(-1),
        )
        gpa = now.last_gpa.fillna(now.hs_gpa - 0.4)
        uptake = np.c_[
            0.9 - gpa + 0.4 * (now.college == "Science"),
            0.9 * first_gen - 2.3,
            now.unmet_need / 4000 - 3,
        ]
        given = rng.uniform(size=(n, 3)) < expit(uptake)
        works = tutoring_ends is None or number < TERMS.index(tutoring_ends)
        truth = pd.DataFrame(
            {
                "none": gpa
                - 1.25
                - 0.35 * first_gen
                - now.unmet_need / 7000
                + 0.06 * (now.credits - 12),
                "tutoring": 0.9 * works * (gpa < 2.5),
                "mentoring": 0.7 * first_gen,
                "grant": 0.9 * (now.unmet_need > 3500),
            }
        )
        stays = rng.uniform(size=n) < expit(truth["none"] + (truth[PROGRAMS] * given).sum(axis=1))
        goes_on = (now.term_number < 4) & (term != TERMS[-1])
        now = now.assign(
            term_gpa=(2.8 + now.ability + rng.normal(0, 0.4, n)).clip(0, 4).round(2),
            stayed=stays.astype(float).where(goes_on),
            **dict(zip(PROGRAMS, np.where(given, "Y", "N").T, strict=True)),
        )
        rows.append(now.drop(columns="ability"))
        truths.append(truth)
        enrolled = now.assign(last_gpa=now.term_gpa)[list(enrolled)][stays & goes_on].reset_index(
            drop=True
        )
    table = pd.concat(rows, ignore_index=True)
    attended = (
        table.melt(["student_id", "term"], PROGRAMS, "program")
        .query("value == 'Y'")
        .drop(columns="value")
    )
    visits = attended.loc[attended.index.repeat(rng.randint(1, 5, len(attended)))].sample(
        frac=1, random_state=rng
    )
    terms = table[["student_id", "term", "term_number", "credits", "unmet_need", "term_gpa"]]
    return University(
        pd.concat(cohorts, ignore_index=True),
        terms,
        visits.reset_index(drop=True),
        table,
        pd.concat(truths, ignore_index=True),
    )
