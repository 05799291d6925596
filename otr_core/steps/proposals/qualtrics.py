"""Qualtrics' exports, whose second header row holds the questions' wording."""

import re
from collections.abc import Iterator, Mapping

from otr_core.basics.settings import Condition
from otr_core.basics.steps import Keep, Rename
from otr_core.columns import Table, as_labels
from otr_core.steps.proposals.shapes import Proposal

NOT_RESPONSES = ("Survey Preview", "Survey Test", "Spam", "1", "2", "8")  # in words, or as codes
QUESTION = re.compile(r"Q(ID)?\d[\w.#]*")
LONGEST_NAME = 80


def propose(tables: Mapping[str, Table]) -> Iterator[Proposal]:
    for name, table in tables.items():
        columns, wordings = list(table.frame.columns), table.origin.other_names
        if "ResponseId" not in columns:
            continue
        held = as_labels(table.column("Status")).categories if "Status" in columns else ()
        if trials := tuple(status for status in NOT_RESPONSES if status in held):
            keep = Keep(table=name, when=(Condition("Status", "not in", trials, True),))
            yield Proposal("Qualtrics: leave out previews, tests and spam", (keep,))
        taken = [*columns, *wordings.values()]
        names = {
            own: wording
            for own, wording in wordings.items()
            if own in columns and QUESTION.fullmatch(own)
            if len(wording) <= LONGEST_NAME and taken.count(wording) == 1
        }
        if names:
            rename = Rename(table=name, names=names)
            yield Proposal("Qualtrics: name the columns by their questions", (rename,))
