"""Guesses at the roles of a table's columns, from their names, for the user to confirm.

Which way is better is never guessed, and a covariate is suggested only if its name says that it
came first: a wrong guess at either would silently give a harmful rule.
"""

import re
from typing import NamedTuple

import pandas as pd

MOST_SUGGESTED = 4
MOST_ARMS = 12

ID_NAME = re.compile(
    r"(^|[\W_])(id|mrn|seqn|rownames|identifier)$|^id[\W_]|"
    r"^(p|pt|pat|patient|subj|subject|student|person|record|case|row)[\W_]?(id|idnum|no|number)$",
    re.IGNORECASE,
)
TREATMENT = r"arms?|treat(ment|ed)?|trt|tx|rx\w*|therapy|intervention|program(me)?|assigned|segment"
OUTCOME = (
    r"outcome|y|response|result|score|gpa|grade|death|died|dropout|retained|graduated|recovery"
)
TIME = r"time|days|weeks|months|years|futime|follow ?up"
EVENT = r"event|status|cens(or|ored)?|death|died|dead|relapse"
EARLIER = r"age|sex|gender|female|male|race|ethnicity|base(line)?|prior|previous|high school|hs"


class Suggestions(NamedTuple):
    """Column names, the likeliest first."""

    treatment: list[str]
    outcome: list[str]
    time: list[str]
    event: list[str]
    covariates: list[str]


def suggest_roles(described: pd.DataFrame) -> Suggestions:
    """`described` is the table of `describe_columns`."""
    columns = described[(described.distinct > 1) & (described.problem == "")]
    # "baselineBMI" and "GPA_year1" as the words "baseline bmi" and "gpa year 1".
    breaks = r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)"
    words = columns.column.map(lambda name: re.sub(breaks, " ", name).lower())

    def named(pattern: str) -> pd.Series:
        return words.map(lambda name: bool(re.search(rf"\b({pattern})\b", name))).astype(bool)

    def first(chosen: pd.Series) -> list[str]:
        return list(columns.column[chosen][:MOST_SUGGESTED])

    is_id = columns.column.map(lambda name: bool(ID_NAME.search(name))).astype(bool)
    few, number = columns.distinct <= MOST_ARMS, columns.kind.str.startswith("number")
    earlier = (named(EARLIER) & ~named(r"at|after|follow ?up|final")) & ~is_id
    later = ~(earlier | is_id | words.str.endswith(" 0"))
    return Suggestions(
        treatment=first(named(TREATMENT) & few & later),
        outcome=first(named(OUTCOME) & (number | few) & later),
        time=first(named(TIME) & number & ~few & later),
        event=first(named(EVENT) & few & later),
        covariates=list(columns.column[earlier & (number | few)]),
    )
