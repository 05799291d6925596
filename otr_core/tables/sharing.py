"""What of a study's settings and columns may go into a file that others will read."""

from itertools import compress
from typing import Any

from msgspec import structs

from otr_core.basics.spec import Condition, Label, Spec
from otr_core.basics.steps import Keep, Split, Step
from otr_core.columns import as_labels
from otr_core.findings import LEAST_COUNT
from otr_core.findings.steps import ValuesWithheld
from otr_core.rules.encoder import COMPARISONS
from otr_core.steps.cells import holds
from otr_core.steps.lineage import chooses_people, narrowed, needed, reads
from otr_core.steps.privacy import ROUND_NUMBER, holders, is_usual
from otr_core.steps.running import Preparation
from otr_core.tables.source import Source


def shareable_condition(condition: Condition, whole: Source) -> Condition | None:
    """A row filter without its rare values. None if all are, or for a cut as exact as an ID."""
    values = [str(value) for value in condition.values]
    if condition.test in COMPARISONS:
        return condition if ROUND_NUMBER.fullmatch(values[0]) else None
    common = holders(whole.labels(condition.column), values) >= LEAST_COUNT
    if common.all():
        return condition
    kept = tuple(compress(condition.values, common))
    return structs.replace(condition, value=kept) if kept else None


def shareable_recode(source: Source, name: str) -> dict[str, Label | None]:
    """Without the values that only a few people hold, unless they are usual codes."""
    recode = source.recode.get(source.name(name), {})
    if not recode:
        return {}
    held = holders(as_labels(source.written(name), list(recode)), list(recode))
    return {
        old: new
        for (old, new), count in zip(recode.items(), held, strict=True)
        if not 0 < count < LEAST_COUNT or is_usual(old)
    }


def shareable_value_labels(source: Source, name: str, given: dict[str, str]) -> dict[str, str]:
    """Without those of values that only a few people hold: a label can name a doctor or a town."""
    if not given:
        return {}
    return dict(compress(given.items(), holders(source.labels(name), list(given)) >= LEAST_COUNT))


def shareable_spec(source: Source, spec: Spec) -> Spec:
    """`source` has all of the table's rows."""
    recode = {name: shareable_recode(source, name) for name in spec.recode}
    arms = {source.name(name) for stage in spec.decisions for name in stage.treatments}
    value_labels = {
        name: given if source.name(name) in arms else shareable_value_labels(source, name, given)
        for name, given in spec.value_labels.items()
        if holds(source.table, name)
    }
    return structs.replace(
        spec,
        value_labels={name: given for name, given in value_labels.items() if given},
        prepare=shareable_steps(source, spec),
        competing_value=_common_competing(source, spec),
        where=tuple(filter(None, (shareable_condition(c, source) for c in spec.where))),
        recode={name: changes for name, changes in recode.items() if changes},
    )


def _common_competing(source: Source, spec: Spec) -> Label | tuple[Label, ...] | None:
    if (given := spec.competing_value) is None or spec.event is None:
        return None
    values = given if isinstance(given, tuple) else (given,)
    common = holders(source.labels(spec.event), [str(value) for value in values]) >= LEAST_COUNT
    return given if common.all() else tuple(compress(values, common)) or None


def shareable_steps(source: Source, spec: Spec) -> tuple[Step, ...]:
    """As the user gave them, unless they name rare values."""
    if not spec.prepare:
        return ()
    record = Preparation.of(source.table)
    used = {
        *map(source.name, spec.columns),
        *(n for s in record.settled for n in sum(reads(s), ())),
    }
    return tuple(
        narrowed(shared, used) if shared != settled or _lists_choices(asked) else asked
        for asked, settled, shared in zip(
            record.asked, record.settled, record.shareable, strict=True
        )
    )


def _lists_choices(step: Step) -> bool:
    return isinstance(step, Split) and step.choices is not None


def withheld_from_steps(source: Source, spec: Spec) -> list[ValuesWithheld]:
    record = Preparation.of(source.table) if spec.prepare else Preparation()
    pairs = enumerate(zip(record.settled, record.shareable, strict=True), 1)
    return [ValuesWithheld(number) for number, (own, shared) in pairs if own != shared]


def steps_for_rule(source: Source, shared: Spec) -> dict[str, Any]:
    """The settings by which a rule keeps the steps that it needs.

    A filter of people joins `where`, so that advice is not held to it.
    """
    if not shared.prepare:
        return {}
    steps, where, making = Preparation.of(source.table).shareable, list(shared.where), []
    for at, step in enumerate(steps):
        if isinstance(step, Keep) and chooses_people(steps, at):
            where += [c for c in step.when if c.values or c.or_blank != (c.test == "not in")]
        else:
            making.append(step)
    columns = structs.replace(
        shared, where=tuple(where), subgroups=(), group=None, period=None
    ).columns
    return {
        "prepare": needed(making, map(source.name, columns), steps[-1].table)[0],
        "where": where,
    }
