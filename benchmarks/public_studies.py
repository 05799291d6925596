"""The default method on public studies, over five seeds: `python -m benchmarks.public_studies`"""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import otr_core

FOLDER = Path(__file__).parents[2] / "shared" / "data"

ACTG = "age wtkg hemo homo drugs karnof oprior z30 preanti race gender str2 symptom cd40 cd80"
STROKE = "RDELAY RCONSC SEX AGE RSLEEP RATRIAL RCT RVISINF RHEP24 RASP3 RSBP STYPE " + " ".join(
    f"RDEF{number}" for number in range(1, 9)
)
CATHETER = (
    "cat1 cat2 ca cardiohx chfhx dementhx psychhx chrpulhx liverhx gibledhx malighx immunhx "
    "transhx amihx age sex edu surv2md1 das2d3pc aps1 scoma1 meanbp1 wblc1 hrt1 resp1 temp1 "
    "pafi1 alb1 hema1 bili1 crea1 sod1 pot1 paco21 ph1 wtkilo1 dnr1 ninsclas resp card neuro "
    "gastr meta hema seps trauma ortho race income"
)
SCHOOLS = (
    "is.female mother.attended.secondary.school father.attened.secondary.school is.unemployed "
    "failed.at.least.one.school.year family.receives.cash.transfer has.some.form.of.income "
    "has.computer.with.internet.at.home saves.money.for.future.purchases intention.to.save.index "
    "makes.list.of.expenses.every.month negotiates.prices.or.payment.methods "
    "financial.autonomy.index"
)


def question(
    file: str, treatment: str, outcome: str, covariates: str, **more: Any
) -> tuple[str, dict]:
    named = {"treatment": treatment.split(), "outcome": outcome, "covariates": covariates.split()}
    return file, {"better": "higher", **named, **more}


STUDIES = {
    "ACTG175": question("actg175.csv", "arms", "cd420", ACTG),
    "ACTG175, days": question("actg175.csv", "arms", "days", ACTG, event="cens"),
    "College": question(
        "alo2009_college_star.csv",
        "ssp sfp sfsp",
        "GPA_year1",
        "female age gpa0 hsgroup mtongue hcom work1 lastmin mom_edn dad_edn",
    ),
    "Colon": question(
        "colon.csv",
        "rx",
        "time",
        "sex age obstruct perfor adhere nodes differ extent surg",
        event="status",
        horizon=1826,
        id="id",
        where=[{"column": "etype", "test": "in", "value": 2}],
    ),
    "NHEFS": question(
        "nhefs.csv",
        "qsmk",
        "wt82_71",
        "sex race age education smokeintensity smokeyrs exercise active wt71",
        kinds={"education": "category"},
    ),
    "Catheterization": question("rhc.csv.gz", "swang1", "dth30", CATHETER, better="lower"),
    "Stroke": question(
        "ist.csv.gz",
        "RXASP RXHEP",
        "OCCODE",
        STROKE,
        better="lower",
        event_value=[1, 2],
        recode={"OCCODE": {0: None, 9: None}, "RXHEP": {"H": "M"}},
    ),
    "Schools": question(
        "brazil_schoolrct.csv", "treatment", "outcome.test.score", SCHOOLS, cluster="school"
    ),
    "E-mail": question(
        "hillstrom.csv.gz",
        "segment",
        "visit",
        "recency history mens womens zip_code newbie channel",
    ),
}


def fit_study(name: str, folder: Path = FOLDER, **changes: Any) -> otr_core.Result:
    file, settings = STUDIES[name]
    return otr_core.fit(otr_core.read_table(folder / file), **settings | changes)


def over_seeds(name: str) -> dict[str, object]:
    verdicts, advice, clear, seconds = [], [], [], []
    for seed in range(5):
        started = time.perf_counter()
        result = fit_study(name, seed=seed)
        verdicts.append(result.summary()["verdict"])
        seconds.append(time.perf_counter() - started)
        found = result.rule.recommend(result.study.table.iloc[np.sort(result.study.units.row)])
        advice.append(found.recommended.to_numpy())
        clear.append(~found.too_close.to_numpy())
    pairs = [(a, b) for a in range(5) for b in range(5) if a != b]
    same = np.array([advice[a] == advice[b] for a, b in pairs])
    sure = np.array([clear[a] for a, _ in pairs])
    return {
        "personalize": f"{verdicts.count('personalize')} of 5",
        "same advice": same.mean(),
        "clear": sure.mean(),
        "same where clear": same[sure].mean() if sure.any() else np.nan,
        "seconds": np.median(seconds),
    }


if __name__ == "__main__":
    if not FOLDER.is_dir():
        raise SystemExit("Skipped: the public studies are not in ../shared/data.")
    print(
        pd.DataFrame.from_dict({name: over_seeds(name) for name in STUDIES}, "index")
        .round(3)
        .to_string()
    )
