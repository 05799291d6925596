"""What each settled step reads and makes, and so which steps a column needs."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from otr_core.basics import steps as kinds
from otr_core.basics.settings import Condition, Names
from otr_core.basics.steps import Step, names_of
from otr_core.steps.deriving import choice_name

Needs = dict[str, dict[str, None]]  # by table, its columns in order


def other_table(step: Step) -> str | None:
    return step.other if isinstance(step, kinds.Join | kinds.Summarize) else None


def tables_named(step: Step) -> list[str]:
    others = step.others if isinstance(step, kinds.Stack) else [other_table(step)]
    return [name for name in (step.table, *others) if name is not None]


def reduces(step: Step) -> bool:
    return isinstance(step, kinds.Summarize) and step.other is None


def tested(conditions: Iterable[Condition]) -> Names:
    return tuple(condition.column for condition in conditions)


def made(step: Step) -> dict[str, Names]:
    """Each column that a step writes, with those that it is from: in the other table, if any."""
    match step:
        case kinds.Join(columns=dict() as names):
            return {new: (old,) for old, new in names.items()}
        case kinds.Summarize():
            return {
                s.name or "": (*filter(None, [s.column]), *tested(s.where)) for s in step.values
            }
        case kinds.Stack(name=str() as name):
            return {name: ()}
        case kinds.Calculate():
            return {step.name: step.columns}
        case kinds.Bands() | kinds.Score() | kinds.Previous():
            return {step.name: (step.column,)}
        case kinds.Flag():
            return {step.name: tested(step.when)}
        case kinds.AppearsNext():
            return {step.name: tested(step.unless)}
        case kinds.Split():
            return {choice_name(step, choice): (step.column,) for choice in step.choices or ()}
        case kinds.Elapsed():
            return {step.name: (step.start, step.end)}
        case kinds.TimeToEvent():
            dates = step.start, *names_of(step.dates), step.last_seen
            return {step.name: dates, step.event: dates}
        case kinds.Replace():
            return {name: (name,) for name in step.values}
        case kinds.Rename():
            return {new: (old,) for old, new in step.names.items()}
        case kinds.Read():
            return {step.column: (step.column,)}
    return {}


def reads(step: Step) -> tuple[Names, Names]:
    """The columns of its own table, and those of the other."""
    sources = tuple(name for names in made(step).values() for name in names)
    match step:
        case kinds.Join():
            return step.own_key, (*step.other_key, *sources)
        case kinds.Summarize():
            own = *step.own_key, *filter(None, [step.decision])
            sources += tuple(filter(None, [step.order]))
            return (own, (*step.other_key, *sources)) if step.other else ((*own, *sources), ())
        case kinds.Previous() | kinds.AppearsNext():
            return (step.person, step.period, *sources), ()
        case kinds.Keep():
            return tested(step.when), ()
    return sources, ()


def narrowed(step: Step, wanted: Collection[str]) -> Step:
    """The step, making no column beyond these where it could make fewer."""
    match step:
        case kinds.Join(columns=dict() as names):
            return structs.replace(step, columns={o: n for o, n in names.items() if n in wanted})
        case kinds.Summarize():
            values = tuple(summary for summary in step.values if summary.name in wanted)
            timed = any(s.when or s.within is not None or s.how == "nearest" for s in values)
            decision = step.decision if timed else None
            ordered = decision or any(s.how in ("first", "last") for s in values)
            order = step.order if ordered else None
            return structs.replace(step, values=values, decision=decision, order=order)
        case kinds.Stack() if step.name not in wanted:
            return structs.replace(step, name=None)
        case kinds.Split():
            choices = tuple(c for c in step.choices or () if choice_name(step, c) in wanted)
            return structs.replace(step, choices=choices)
        case kinds.Replace():
            values_of = {name: new for name, new in step.values.items() if name in wanted}
            return structs.replace(step, values=values_of)
        case kinds.Rename():
            return structs.replace(step, names={o: n for o, n in step.names.items() if n in wanted})
    return step


def needed(
    steps: Sequence[Step],
    columns: Iterable[str],
    table: str | None = None,
    is_given: Callable[[str], bool] = lambda name: False,
) -> tuple[tuple[Step, ...], Needs]:
    """The steps that make these columns of a table, and what they read of the raw tables.

    The table is the last step's by default. A column of it that `is_given` is not made again.
    """
    last = table or steps[-1].table or ""
    needs: Needs = {last: dict.fromkeys(columns)}
    kept: list[Step] = []
    for step in reversed(steps):
        if (wanted := needs.get(step.table or "")) is None:
            continue
        rewrites = isinstance(step, kinds.Replace | kinds.Read) or reduces(step)
        can_skip = step.table == last and not rewrites
        outputs = [n for n in made(step) if n in wanted and not (can_skip and is_given(n))]
        if not (outputs or reduces(step) or isinstance(step, kinds.Keep | kinds.Stack)):
            continue
        kept.insert(0, step := narrowed(step, outputs))
        own, theirs = reads(step)
        rest = [] if reduces(step) else [name for name in wanted if name not in outputs]
        needs[step.table or ""] = wanted = dict.fromkeys([*own, *rest])
        for name in tables_named(step)[1:]:
            more = wanted if isinstance(step, kinds.Stack) else theirs
            needs[name] = dict.fromkeys([*needs.get(name, {}), *more])
    return tuple(kept), needs


def chooses_people(steps: Sequence[Step], at: int) -> bool:
    """Whether a step is a filter that could come last, as no later step reads across rows."""
    own = steps[at].table
    if not isinstance(steps[at], kinds.Keep) or own != steps[-1].table:
        return False
    columns = set(reads(steps[at])[0])
    for step in steps[at + 1 :]:
        if own in tables_named(step)[1:]:
            return False
        if step.table == own:
            across = reduces(step) or isinstance(step, kinds.OverPeriods | kinds.Stack)
            alters = isinstance(step, kinds.Replace | kinds.Rename | kinds.Read)
            if across or (alters and columns & set(reads(step)[0])):
                return False
    return True


class Trace(NamedTuple):
    """What is known of when a column's values came about."""

    later: bool = False  # certainly after the decision
    unsure: frozenset[str] = frozenset()  # the columns in it whose time the steps leave open
    sources: frozenset[str] = frozenset()  # the same row's columns that it was worked out from


def traced(steps: Sequence[Step]) -> tuple[dict[str, Trace], list[tuple[str, Trace]]]:
    """The trace of the last table's columns, and that of each column that a step filters by."""
    tables: dict[str | None, dict[str, Trace]] = {}
    filters = []
    for step in steps:
        own = tables.setdefault(step.table, {})
        known = tables.get(other_table(step) or step.table, {})
        if isinstance(step, kinds.Keep | kinds.AppearsNext):
            conditions = step.when if isinstance(step, kinds.Keep) else step.unless
            filters += [(name, own.get(name, Trace())) for name in tested(conditions)]
        if isinstance(step, kinds.TimeToEvent):
            for name in (*names_of(step.dates), step.last_seen):
                own[name] = own.get(name, Trace())._replace(later=True)
        for name in step.others if isinstance(step, kinds.Stack) else ():
            own |= {n: t for n, t in tables.get(name, {}).items() if t.later or n not in own}
        found = {name: _trace(step, name, sources, known) for name, sources in made(step).items()}
        if isinstance(step, kinds.Previous):  # such a value often comes at its own period's end
            trace = own.get(step.column, Trace())
            found[step.column] = trace._replace(unsure=trace.unsure | {step.column})
        tables[step.table] = found if reduces(step) else own | found
    return (tables[steps[-1].table] if steps else {}), filters


def _trace(step: Step, name: str, sources: Names, known: dict[str, Trace]) -> Trace:
    if isinstance(step, kinds.Previous):
        return Trace()
    parts = [known.get(source, Trace()) for source in sources]
    trace = Trace(
        isinstance(step, kinds.AppearsNext | kinds.TimeToEvent) or any(p.later for p in parts),
        frozenset().union(*(part.unsure for part in parts)),
        frozenset(sources).union(*(part.sources for part in parts)) - {name},
    )
    if isinstance(step, kinds.Join):
        return trace._replace(sources=trace.sources - set(sources))
    if not isinstance(step, kinds.Summarize):
        return trace
    summary = next(summary for summary in step.values if summary.name == name)
    if summary.how == "only" and not summary.where and summary.when is None:
        return trace
    # Rows on both sides of a known decision hold later values, whatever else they hold.
    later = summary.when == "after" or (summary.when is None and step.decision is not None)
    unsure = trace.unsure | {name} if summary.when is None else trace.unsure
    return Trace(trace.later or later, unsure)
