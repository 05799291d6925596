"""Each decision of a study, with all that was known before it."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.spec import Condition, Spec, StageSpec
from otr_core.findings import Finding, OpenQuestions, Question
from otr_core.findings import study as found
from otr_core.findings.words import listed
from otr_core.rules.conditions import in_words
from otr_core.rules.encoder import Encoder, Input
from otr_core.rules.programs import Programs
from otr_core.rules.stage import Bar
from otr_core.tables.covariates import Covariate, for_rule, small_levels, uselessness
from otr_core.tables.exclusions import Selection
from otr_core.tables.questions import covariates as doubts
from otr_core.tables.questions.asking import ask
from otr_core.tables.questions.numbers import odd_numbers, unreadable
from otr_core.tables.source import Source
from otr_core.tables.study import Stage
from otr_core.tables.treatment import known_propensities, read_arms, reference_arm


class Stages:
    """Reads the covariates in order of time. It raises all of their questions at once."""

    def __init__(self, selection: Selection, first_arm: Ints, outcome: Floats) -> None:
        self.source, self.spec = selection.source, selection.spec
        self.findings: list[Finding] = []
        self.pools: list[Ints] = []  # of the first decision's covariates
        self._cluster, self._responses = selection.cluster, doubts.responses(first_arm, outcome)
        self._history: dict[str, Covariate] = {}
        self._questions: list[Question] = []
        decisions = enumerate(zip(self.spec.decisions, selection.dropped_arms, strict=True), 1)
        self.all = tuple(self._stage(number, *decision) for number, decision in decisions)
        programs = Programs.of(self.all[0].treatment, self.all[0].arms)
        programs.summed(self.spec.costs, "costs")
        if programs.capacity(self.spec.capacity).per_arm.max() < 1:
            raise InputError(
                "Leave one arm without a `capacity`, for those who get no seat elsewhere."
            )

    def _stage(self, number: int, decision: StageSpec, dropped: tuple[str, ...]) -> Stage:
        source, spec = self.source, self.spec
        for name in dict.fromkeys(map(source.name, decision.covariates)):
            self._add(name, is_first=number == 1)
        ask(self._questions)
        arms = read_arms(source, decision.treatments)
        bars = _bars(source, spec, number, Programs.of(arms.treatment, arms.labels))
        columns = dict(self._history)
        for name in (condition.column for bar in bars for condition in bar.when):
            if name not in columns:
                columns[name] = for_rule(source, *source.input(name), self._conditions(name))
        x = np.empty((len(source.rows), len(columns)))
        for index, (_, values) in enumerate(columns.values()):
            x[:, index] = values
        encoder = Encoder(tuple(described for described, _ in columns.values()))
        for bar in bars:
            encoder.meets(bar.when, x[:0])  # refuses a condition that does not suit its column
        known = None
        if isinstance(decision.propensity, dict):
            known = known_propensities(source, decision.propensity, arms, dropped)
        stage = Stage(
            treatment=arms.treatment,
            arms=arms.labels,
            arm=arms.arm,
            programs=arms.programs,
            reference=reference_arm(arms, decision.reference),
            randomized=decision.propensity is not None,
            known_propensities=known,
            encoder=encoder,
            x=x,
            covariates=len(self._history),
            usable=np.flatnonzero([self._is_usable(name) for name in self._history]),
            bars=bars,
        )
        if number < len(spec.decisions):  # later rules know what was given before
            for name in map(source.name, decision.treatments):
                column, values = source.input(name, "category")
                everyone = [Condition(name, "in", column.levels)]  # arms are named anyway
                kept, values = for_rule(source, column, values, everyone)
                # The earlier advice names the arm, so a file of people may too.
                by_name = {text: value for value, text in column.value_labels.items()}
                words = {"recode": by_name | kept.recode, "value_labels": column.value_labels}
                self._history[name] = Covariate(structs.replace(kept, **words), values)
        return stage

    def _is_usable(self, name: str) -> bool:
        if self.spec.rule_covariates is None:
            return True
        treatments = (given for stage in self.spec.decisions for given in stage.treatments)
        return name in map(self.source.name, (*self.spec.rule_covariates, *treatments))

    def _conditions(self, name: str) -> list[Condition]:
        conditions = (condition for ban in self.spec.forbid for condition in ban.when)
        return [each for each in conditions if self.source.name(each.column) == name]

    def _add(self, name: str, is_first: bool) -> None:
        source, spec = self.source, self.spec
        if spec.id is not None and source.name(spec.id) == name:
            self.findings.append(found.IdCovariate(name))
            return
        try:
            column, values = source.input(name)
        except OpenQuestions as open_questions:
            self._questions += open_questions.questions
            return
        except InputError:
            if not (words := list(unreadable(source, name, "covariate"))):
                raise
            self._questions += words
            return
        if (useless := uselessness(column, values)) is not None:
            self.findings.append(useless)
        elif name not in source.kinds and doubts.numbers_the_rows(column, values):
            self.findings.append(found.IdCovariate(name))
            self._questions += doubts.counter_questions(spec, source, name, values, self._responses)
        else:
            self._questions += self._doubts(Covariate(column, values))
            self._history[name] = kept = for_rule(source, column, values, self._conditions(name))
            pool = small_levels(column, values) if is_first else None
            if pool is not None:
                self.pools.append(pool)
            if pool is not None or len(kept.input.levels) < len(column.levels):
                unnamed = len(column.levels) - len(kept.input.levels)
                self.findings.append(found.SmallLevels(name, unnamed, pool is not None))

    def _doubts(self, covariate: Covariate) -> Iterator[Question]:
        (column, values), source = covariate, self.source
        if not column.kind.startswith("number"):
            return
        treatment = self.spec.decisions[0].treatments[0]
        odd = list(odd_numbers(source, column.name, "covariate", values, treatment))
        if odd or column.name in source.kinds:
            yield from odd
        else:
            yield from doubts.code_questions(column, values, self._responses, self._cluster)


def _inputs(source: Source, when: tuple[Condition, ...]) -> tuple[Input, ...]:
    return tuple(source.input(condition.column)[0] for condition in when)


def _bars(source: Source, spec: Spec, stage: int, programs: Programs) -> tuple[Bar, ...]:
    bars, arms = [], programs.arms
    for ban in (ban for ban in spec.forbid if ban.stage == stage):
        when = tuple(
            structs.replace(c, column=source.name(c.column), or_blank=c.or_blank is not False)
            for c in ban.when
        )
        words = in_words(when, Encoder(_inputs(source, when)), with_blanks=True)
        reason = f"not eligible where {words}" if when else "nobody is eligible"
        barred = np.flatnonzero(programs.named(ban.arm, "forbid")[1]).tolist()
        bars += [Bar(arm, when, reason, learned=False) for arm in barred]
    if len({bar.arm for bar in bars}) == len(arms):
        raise InputError(f"Leave one of {listed(arms)} open to everyone, so that all get advice.")
    return tuple(bars)
