"""What a step leaves behind."""

from dataclasses import dataclass
from typing import Any

from otr_core.basics.steps import Step
from otr_core.columns import Table
from otr_core.findings import Finding
from otr_core.findings.steps import StepFinding

MOST_NEW_COLUMNS = 200  # from the values of one column


@dataclass(frozen=True, eq=False)
class Applied:
    table: Table
    step: Step  # settled: all that the data decided is spelled out, so a replay does the same
    findings: tuple[StepFinding, ...] = ()
    unmatched: Table | None = None  # the rows without a partner in the other table
    unused: Table | None = None  # the other table's rows without a partner


class Unsettled(Exception):
    """A question about the step in hand. Each answer, by its label, changes the step's fields."""

    def __init__(self, finding: Finding, answers: dict[str, dict[str, Any]]) -> None:
        self.finding, self.answers = finding, answers
