"""Keeps what comes after the decision out of the covariates, the eligibility and the filters."""

from collections.abc import Iterator

import msgspec

from otr_core.basics.errors import InputError
from otr_core.basics.spec import Spec
from otr_core.basics.steps import Replace, Step, Timing
from otr_core.findings import Answer, Finding, Question
from otr_core.findings.steps import LateCorrection, LaterFilter, OpenLaterFilter, OpenTiming
from otr_core.findings.words import listed
from otr_core.steps.cells import holds
from otr_core.steps.lineage import Trace, reads, traced
from otr_core.steps.running import Preparation
from otr_core.tables.questions.asking import ask
from otr_core.tables.source import Source


class Timeline:
    """When each of a prepared table's columns came about, by its steps and the user's word."""

    def __init__(self, source: Source, spec: Spec) -> None:
        self.source, self.spec = source, spec
        self.steps = Preparation.of(source.table).settled if spec.prepare else ()
        self.traces, self.filters = traced(self.steps)
        read = {name for step in self.steps for names in reads(step) for name in names}
        self.said: dict[str, Timing] = {
            name if name in read else source.name(name): when for name, when in spec.timing.items()
        }

    def check(self) -> list[Finding]:
        """Raises what must be settled, and gives the warnings that remain."""
        questions: dict[str, Question] = {}
        for name, use, stage in self._early_uses():
            self.refuse_later(name, use, stage)
            questions |= {} if stage else self._unsure(self.traces.get(name, Trace()), use)
        self._check_outcome()
        warnings: list[Finding] = []
        own = (self.source.name(condition.column) for condition in self.spec.where)
        for name, trace in [*self.filters, *((n, self.traces.get(n, Trace())) for n in own)]:
            if self.said.get(name) == "after, filter anyway":
                warnings.append(LaterFilter(name))
            elif self._why_later(name, trace, None) is None:
                questions |= self._unsure(trace, "a filter")
            else:
                answer = Answer(
                    "Keep it, with a warning", {"timing": {name: "after, filter anyway"}}
                )
                questions[name] = Question(OpenLaterFilter(name), (answer,))
        ask([*questions.values(), *self._late_corrections()])
        return list(dict.fromkeys(warnings))

    def is_later(self, name: str) -> bool:
        """Whether the steps show that it came after the first decision."""
        return self._why_later(name, self.traces.get(name, Trace()), 0) is not None

    def refuse_later(self, name: str, use: str, stage: int = 0) -> None:
        if (why := self._why_later(name, self.traces.get(name, Trace()), stage)) is not None:
            raise InputError(f"“{name}” cannot be used for {use}: {why}.")

    def _early_uses(self) -> Iterator[tuple[str, str, int]]:
        """Each column that must come before a decision, its use, and that decision's index."""
        spec, name = self.spec, self.source.name
        for stage, decision in enumerate(spec.decisions):
            yield from ((name(own), "a covariate", stage) for own in decision.covariates)
        for ban in spec.forbid:
            yield from ((name(c.column), "eligibility", ban.stage - 1) for c in ban.when)
        yield from ((name(own), "a group", 0) for own in (*spec.subgroups, spec.group) if own)

    def _why_later(self, name: str, trace: Trace, stage: int | None) -> str | None:
        """What follows the first decision may still come before a later one.

        A filter, whose `stage` is None, may pick among the arms.
        """
        spec = self.spec
        later = [own for own in (spec.outcome, spec.event) if own]
        later += [further.outcome for further in spec.also]
        if stage is not None:
            later += [own for decision in spec.decisions[stage:] for own in decision.treatments]
        for own in map(self.source.name, later):
            if own in trace.sources:
                return f"it is worked out from “{own}”, which does not come before the decision"
        said = (self.said.get(own, "before") for own in (name, *trace.sources, *trace.unsure))
        is_later = trace.later or any(self.traces.get(own, Trace()).later for own in trace.sources)
        is_later |= stage is None and bool(self.steps) and name in map(self.source.name, later)
        if not stage and (is_later or any(when != "before" for when in said)):
            return "it is known only after the decision"
        return None

    def _unsure(self, trace: Trace, use: str) -> dict[str, Question]:
        return {
            name: Question(
                OpenTiming(name, use),
                (
                    Answer("Yes, before the decision", {"timing": {name: "before"}}),
                    Answer("No, some came after", {"timing": {name: "after"}}),
                ),
            )
            for name in sorted(trace.unsure - self.said.keys())
        }

    def _check_outcome(self) -> None:
        outcome = self.source.name(self.spec.outcome)
        sources = self.traces.get(outcome, Trace()).sources
        roots = {name for name in sources if not self.traces.get(name, Trace()).sources}
        known = {self.source.name(name) for name in self.spec.decisions[0].covariates}
        if roots and roots <= known and not self.traces[outcome].later:
            raise InputError(
                f"The outcome “{outcome}” is worked out from covariates alone, so one of them "
                f"comes after the decision: {listed(sorted(roots))}."
            )

    def _late_corrections(self) -> Iterator[Question]:
        """`recode` applies after the steps, which have then used the old values."""
        used = [
            self.source.name(name) for name in self.spec.columns if holds(self.source.table, name)
        ]
        for name, changes in self.source.recode.items():
            heirs = [own for own in used if name in self.traces.get(own, Trace()).sources]
            real = {old: new for old, new in changes.items() if old != str(new)}
            if heirs and real and not any(_replaces(step, name, real) for step in self.steps):
                at = next(at for at, step in enumerate(self.steps) if name in sum(reads(step), ()))
                step, asked = self.steps[at], self.spec.prepare
                home = step.table if name in reads(step)[0] else getattr(step, "other", None)
                early = Replace(table=home, values={name: real})
                steps = msgspec.to_builtins([*asked[:at], early, *asked[at:]])
                how = f"before step {at + 1}, add {msgspec.json.encode(early).decode()}"
                answer = Answer("Replace them before that step", {"prepare": steps}, how)
                yield Question(LateCorrection(name, heirs[0]), (answer,))


def _replaces(step: Step, name: str, changes: dict) -> bool:
    return isinstance(step, Replace) and changes.keys() <= step.values.get(name, {}).keys()
