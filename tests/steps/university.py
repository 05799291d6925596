"""The simulated registrar's three exports, and the steps that make its table."""

from benchmarks.registrar import COVARIATES, PROGRAMS, university

SCHOOL = university(intake=250)
FILES = {"terms": SCHOOL.terms, "students": SCHOOL.students, "attendance": SCHOOL.attendance}
OVER_TERMS = {"person": "student_id", "period": "term"}
STEPS = [
    {"step": "join", "other": "students", "on": "student_id"},
    {
        "step": "summarize",
        "other": "attendance",
        "on": ["student_id", "term"],
        "values": [{"how": "any", "each": "program"}],
    },
    {"step": "previous", "name": "last_gpa", "column": "term_gpa", **OVER_TERMS},
    {
        "step": "appears_next",
        "name": "stayed",
        "unless": [{"column": "term_number", "test": ">=", "value": 4}],
        **OVER_TERMS,
    },
]
QUESTION = {
    "treatment": PROGRAMS[0],
    "outcome": "stayed",
    "better": "higher",
    "covariates": COVARIATES,
    "cluster": "student_id",
    "method": "q",
    "folds": 2,
}
