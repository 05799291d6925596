"""The simulated example studies."""

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Floats, Ints

Rng = np.random.RandomState  # its stream is frozen across NumPy releases


def draw_arm(rng: Rng, log_odds: Floats) -> Ints:
    return (log_odds + rng.gumbel(size=log_odds.shape)).argmax(1)


def _yes_no(marks: np.ndarray) -> np.ndarray:
    return np.where(marks, "yes", "no")


def one_confounder(rng: Rng, people: int = 3000) -> pd.DataFrame:
    """Treatment helps below W = 20 and harms above, yet went mostly to those with a high W."""
    w = rng.uniform(1, 99, people).round(1)
    treated = rng.uniform(size=people) < w / 100
    outcome = rng.normal(10 + 50 * w + treated * (2 - 0.1 * w), 2).round(1)
    return pd.DataFrame(
        {"W": w, "arm": np.where(treated, "treated", "untreated"), "outcome": outcome}
    )


def three_arms(rng: Rng, people: int = 2400) -> pd.DataFrame:
    """The best arm changes at a severity of 45, and again at 58."""
    severity, age = rng.normal(50, 10, people).round(), rng.normal(55, 12, people).round()
    level, years = (severity - 50) / 10, (age - 55) / 12
    arm = draw_arm(rng, np.c_[0 * level, 0.4 * years, -0.4 * level])
    effect = np.choose(arm, [0, 0.3 + 0.6 * level, -0.18 + 1.2 * level])
    return pd.DataFrame(
        {
            "severity": severity,
            "age": age,
            "sex": rng.choice(["female", "male"], people),
            "treatment": np.array(["usual care", "exercise", "surgery"])[arm],
            "recovery_score": rng.normal(60 + 10 * (effect - 0.5 * level - 0.6 * years), 9).round(),
        }
    )


def _students(rng: Rng, people: int) -> tuple[pd.DataFrame, Floats, Floats]:
    """Students, their expected GPA with no help, and what each of three programs would add."""
    sat = rng.normal(570, 80, people).round(-1).clip(300, 800)
    school_gpa = rng.normal(3.3 + (sat - 570) / 600, 0.35).round(2).clip(2, 4)
    age, first_generation = 18 + rng.poisson(0.9, people), rng.uniform(size=people) < 0.3
    college = rng.choice(["arts", "business", "health", "science"], people)
    commute = np.where(rng.uniform(size=people) < 0.05, np.nan, rng.gamma(2, 5, people).round(1))
    table = pd.DataFrame(
        {
            "student_id": [f"S{number:05}" for number in range(1, people + 1)],
            "sat_math": sat,
            "high_school_gpa": school_gpa,
            "age": age,
            "first_generation": _yes_no(first_generation),
            "college": college,
            "commute_miles": commute,
        }
    )
    unaided = 2.5 + (sat - 570) / 300 + 0.6 * (school_gpa - 3.3) - 0.15 * first_generation
    tutoring = 0.15 + 0.3 * np.tanh((570 - sat) / 50)
    return table, unaided, np.c_[tutoring, 0.4 * (age == 18) - 0.15, 0.5 * first_generation - 0.15]


def student_programs(rng: Rng, people: int = 4000) -> pd.DataFrame:
    table, unaided, gains = _students(rng, people)
    keenness = np.c_[(570 - table.sat_math) / 200, table.high_school_gpa - 3.3, gains[:, 2]] - 0.5
    joined = rng.logistic(size=keenness.shape) < keenness
    expected = unaided + (gains * joined).sum(1) - 0.1 * np.maximum(joined.sum(1) - 1, 0)
    table[["tutoring", "learning_community", "mentoring"]] = _yes_no(joined)
    return table.assign(first_year_gpa=rng.normal(expected, 0.5).clip(0, 4).round(2))


def limited_seats(rng: Rng, people: int = 3000) -> pd.DataFrame:
    table, unaided, gains = _students(rng, people)
    arm = rng.randint(3, size=people)
    expected = unaided + np.choose(arm, [0, gains[:, 0], gains[:, 2] + 0.1])
    program = np.array(["no program", "tutoring", "mentoring"])[arm]
    return table.assign(
        program=program, first_year_gpa=rng.normal(expected, 0.5).clip(0, 4).round(2)
    )


def survival_trial(rng: Rng, people: int = 2000) -> pd.DataFrame:
    """The new drug lowers the hazard where the marker is high, and raises it elsewhere."""
    age, marker = rng.normal(63, 9, people).round(), rng.lognormal(2, 0.6, people).round(1)
    stage, treated = rng.choice(["II", "III"], people), rng.uniform(size=people) < 0.5
    log_hazard = (
        (age - 63) / 30 + 0.5 * (stage == "III") + treated * np.where(marker > 8, -0.8, 0.4)
    )
    death = rng.exponential(60 * np.exp(-log_hazard))
    lost = np.minimum(rng.exponential(150 * np.exp((63 - age) / 20)), rng.uniform(48, 84, people))
    return pd.DataFrame(
        {
            "age": age,
            "marker": marker,
            "stage": stage,
            "treatment": np.where(treated, "new drug", "standard"),
            "months": np.ceil(np.minimum(death, lost)),
            "died": _yes_no(death <= lost),
        }
    )


def first_reward(x: Floats, arm: Ints) -> Floats:
    """The mean first-stage outcome in the study of Tao, Wang and Almirall (2018)."""
    best = (x[:, 0] > -1) * ((x[:, 1] > -0.5) * 1 + (x[:, 1] > 0.5))
    return np.exp(1.5 + 0.3 * x[:, 3] - np.abs(1.5 * x[:, 0] - 2) * (arm - best) ** 2)


def second_reward(x: Floats, interim: Floats, arm: Ints) -> Floats:
    best = (x[:, 2] > -1) * ((interim > 0) * 1 + (interim > 2))
    return np.exp(1.18 + 0.2 * x[:, 1] - np.abs(1.5 * x[:, 2] + 2) * (arm - best) ** 2)


def two_stages(rng: Rng, people: int = 1000) -> pd.DataFrame:
    x, none = rng.normal(size=(people, 5)), np.zeros(people)
    first = draw_arm(rng, np.c_[none, x[:, 0] + x[:, 3], x[:, 4] - x[:, 0]] / 2)
    interim = rng.normal(first_reward(x, first))
    second = draw_arm(rng, np.c_[none, 0.2 * interim - 0.5, 0.5 * x[:, 1]])
    outcome = interim + rng.normal(second_reward(x, interim, second))
    table = pd.DataFrame(x, columns=[f"X{number}" for number in range(1, 6)])
    letters = np.array(list("ABC"))
    table = table.assign(first=letters[first], interim=interim, second=letters[second])
    return table.assign(outcome=outcome).round(3)
