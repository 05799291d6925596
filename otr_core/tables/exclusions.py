"""Which rows take part, and why each of the others does not."""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from otr_core.basics.arrays import Bools, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.basics.steps import AppearsNext
from otr_core.columns import HAND_BUILT
from otr_core.findings import Finding
from otr_core.findings import study as found
from otr_core.findings.steps import NotKnowable
from otr_core.findings.terms import NoTerm, OpenTerm
from otr_core.findings.words import listed
from otr_core.rules.conditions import in_words
from otr_core.tables.joining import has_one_arm, joined, shape_of
from otr_core.tables.outcome import is_recorded
from otr_core.tables.people import People, Search, numbered, pairs
from otr_core.tables.questions.asking import ask
from otr_core.tables.questions.roles import outcome_questions, treatment_questions
from otr_core.tables.questions.rows import hidden_question, repeats_question
from otr_core.tables.sharing import shareable_condition
from otr_core.tables.source import Source
from otr_core.tables.study import NOT_REACHED
from otr_core.tables.terms import read_terms
from otr_core.tables.totals import totals_rows
from otr_core.tables.treatment import SMALLEST_ARM, read_arms, too_small

FEWEST_TO_GROUP_UNASKED = 30
FEW_REPEATS = 0.05  # a share of the rows, too small for their weight to matter


class Selection:
    """Narrows a table down to a study's rows. It raises the questions that come up on the way."""

    def __init__(self, whole: Source, spec: Spec) -> None:
        self.source, self.spec = whole, spec  # `source` keeps to the rows that stay
        self.left_out: list[found.LeftOut] = []
        self.remarks: list[Finding] = []
        self.dropped_arms: list[tuple[str, ...]] = [() for _ in spec.decisions]
        self._reason_of = np.full(len(whole.rows), -1)
        self._cluster_of = np.arange(len(whole.rows))
        self._filter()
        self._drop_the_unknowable()
        self._count_people_once()
        self._require_design()
        self._drop_open_terms()
        ask(treatment_questions(self.source, spec))
        self._drop_tiny_arms(by_outcomes=False)  # so that nothing is asked about their rows
        ask(outcome_questions(self.source, spec))
        self._drop_tiny_arms(by_outcomes=True)

    @property
    def cluster(self) -> Ints:
        return numbered(self._cluster_of[self.source.rows])

    @property
    def excluded(self) -> pd.DataFrame:
        rows = np.flatnonzero(self._reason_of >= 0)
        reasons = pd.array([left.reason for left in self.left_out], dtype=str)
        numbers = self.source.table.row_numbers(rows)
        return pd.DataFrame({"row": numbers, "reason": reasons.take(self._reason_of[rows])})

    @property
    def findings(self) -> list[Finding]:
        """A filter is the user's own doing, and needs no warning."""
        unasked = (left for left in self.left_out if not isinstance(left, found.Filtered))
        return [*self.source.table.findings, *unasked, *self.remarks]

    def _exclude(self, who: Bools, why: found.LeftOut) -> None:
        if who.all():
            raise InputError(f"No row is left to learn from: {why.reason}.")
        if who.any():
            self._reason_of[self.source.rows[who]] = len(self.left_out)
            self.left_out.append(structs.replace(why, count=int(who.sum())))
            self.source = replace(self.source, rows=self.source.rows[~who])

    def _filter(self) -> None:
        whole, table = self.source, self.source.table
        if table.origin is HAND_BUILT:  # the reader has left out a file's
            self._exclude(totals_rows(table.frame), found.Totals(None))
        if table.origin.hides_unknown_rows and self.spec.hidden_rows != "use":
            raise InputError(
                "The sheet hides some rows, and the table has lost the index that says which. Keep "
                'the index from `read_table`, or set `hidden_rows` to "use".'
            )
        if table.origin.hidden_rows and self.spec.hidden_rows != "use":
            hidden = np.isin(table.row_numbers(self.source.rows), table.origin.hidden_rows)
            if hidden.any() and self.spec.hidden_rows is None:
                ask([hidden_question(self.source, hidden)])
            self._exclude(hidden, found.Hidden(None))
        for condition in self.spec.where:
            column, values = self.source.input(condition.column)
            met = column.meets(condition, values, blank_default=False)
            words, private = (
                in_words([condition]),
                shareable_condition(condition, whole) != condition,
            )
            self._exclude(~met, found.Filtered(None, column.name, words, private))

    def _drop_the_unknowable(self) -> None:
        """With no next term there is no outcome, and nobody similar has one to stand in."""
        name = self.source.name(self.spec.outcome)
        if any(isinstance(s, AppearsNext) and s.name == name for s in self.spec.prepare):
            self._exclude(self.source.blanks(name), NotKnowable(None, name))

    def _count_people_once(self) -> None:
        source, spec = self.source, self.spec
        clusters = None
        if spec.cluster is not None:
            codes = source.labels(spec.cluster).codes.astype(np.int64)
            clusters = People(numbered(codes), source.name(spec.cluster))
            self._cluster_of[source.rows] = clusters.person
        if spec.repeats == "different_people":
            return
        if (people := Search(source, spec).people()) is None:
            return
        shape = shape_of(people, source, spec)
        earlier, later = pairs(people.person)
        can_group = shape in ("copies", "visits")
        is_grouped = clusters and (clusters.person[earlier] == clusters.person[later]).all()
        agree = spec.id is not None and shape in ("copies", "parts")
        if spec.repeats == "join" or (agree and not (can_group and spec.repeats == "together")):
            self.source = joined(people, source, spec)
            self._exclude(people.repeats, found.Joined(None))
            return
        if can_group and is_grouped:
            return
        # Rows with different arms are cases of their own, and keeping them together is right
        # whoever they are. So nothing is left to ask.
        is_certain = (
            spec.id is None
            and people.size >= FEWEST_TO_GROUP_UNASKED
            and (people.repeats.mean() < FEW_REPEATS or not has_one_arm(people, source, spec))
        )
        if not (can_group and (spec.repeats == "together" or is_certain)):
            ask([repeats_question(people, shape, source, spec)])
        self._cluster_of[source.rows] = _linked(people.person, self._cluster_of[source.rows])
        self.remarks.append(found.KeptTogether(people.key))

    def _require_design(self) -> None:
        if (weight := self.spec.weight) is not None:
            weights, name = self.source.numbers(weight), self.source.name(weight)
            if (weights < 0).any():
                row = self.source.row((weights < 0).argmax())
                raise InputError(f"The weight “{name}” is negative in {row}.")
            self._exclude(~(weights > 0), found.BlankRole(None, "weight", (name,)))
        if (cluster := self.spec.cluster) is not None:
            blank = found.BlankRole(None, "cluster", (self.source.name(cluster),))
            self._exclude(self.source.blanks(cluster), blank)

    def _drop_open_terms(self) -> None:
        if self.spec.period is None:
            return
        name = self.source.name(self.spec.period)
        self._exclude(self.source.blanks(name), NoTerm(None, name))
        term = read_terms(self.source, self.spec).code
        outcomes = np.bincount(term, is_recorded(self.source, self.spec))
        self._exclude(outcomes[term] == 0, OpenTerm(None, name))

    def _drop_tiny_arms(self, by_outcomes: bool) -> None:
        remaining = 0
        while remaining != len(self.source.rows):  # dropping one stage's arm can starve another's
            remaining = len(self.source.rows)
            for index, decision in enumerate(self.spec.decisions):
                names, arms = decision.treatments, read_arms(self.source, decision.treatments)
                blank = arms.arm == NOT_REACHED
                if index == 0 and blank.any():
                    self._exclude(blank, found.BlankRole(None, "treatment", names))
                    break
                counted = is_recorded(self.source, self.spec) if by_outcomes else ~blank
                small = too_small(arms, counted)
                if len(arms.labels) - len(small) < 2:
                    raise InputError(_too_few_arms(listed(names), arms.labels, small))
                if small:
                    lost = tuple(arms.labels[arm] for arm in small)
                    self.dropped_arms[index] += lost
                    tiny = found.TinyArm(None, lost, SMALLEST_ARM)
                    self._exclude(np.isin(arms.arm, list(small)), tiny)
                    break


def _linked(first: Ints, second: Ints) -> Ints:
    """The smallest groups that keep those of both groupings whole."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

    ends = np.hstack([pairs(first), pairs(second)])
    links = coo_array((np.ones(ends.shape[1]), tuple(ends)), (len(first), len(first)))
    return csgraph.connected_components(links, directed=False)[1]


def _too_few_arms(names: str, labels: tuple[str, ...], small: dict[int, int]) -> str:
    if len(labels) < 2:
        has = f"only one arm, {listed(labels)}" if labels else "no arm"
        return f"The treatment {names} has {has}. At least two are needed to compare."
    sizes = ", ".join(f"“{labels[arm]}” has {size}" for arm, size in small.items())
    return f"{names} needs two arms with at least {SMALLEST_ARM} recorded outcomes each; {sizes}."
