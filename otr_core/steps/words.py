"""Each step as a sentence."""

from collections.abc import Sequence

from otr_core.basics import steps as kinds
from otr_core.basics.rounding import plain
from otr_core.basics.settings import Condition
from otr_core.basics.steps import Step, Summarize, Summary, names_of
from otr_core.findings.words import listed
from otr_core.steps.deriving import band_labels
from otr_core.steps.lineage import tables_named

MOST_NAMED = 8
TESTS = {
    "in": "is",
    "not in": "is not",
    "<": "is below",
    "<=": "is at most",
    ">": "is above",
    ">=": "is at least",
}
CALCULATIONS = {
    "difference": "{0} minus {1}",
    "ratio": "{0} divided by {1}",
    "percent_change": "the change from {1} to {0}, in percent",
}


def sentences(steps: Sequence[Step]) -> list[str]:
    """Tables are named only where there are several."""
    several = len({name for step in steps for name in tables_named(step)}) > 1
    return [sentence(step, several) for step in steps]


def sentence(step: Step, name_table: bool = False) -> str:
    text = _clause(step)
    if name_table and step.table:
        return f"In “{step.table}”, {text}."
    return f"{text[0].upper()}{text[1:]}."


def _clause(step: Step) -> str:
    match step:
        case kinds.Join():
            return f"each row gets the columns of its match in “{step.other}”, by {_key(step)}"
        case kinds.Stack():
            return f"the rows of {listed(step.others)} are added below"
        case kinds.Summarize():
            return _summarizing(step)
        case kinds.Calculate():
            pattern = CALCULATIONS.get(step.how, f"the {step.how} of {{2}}")
            first, second = (f"“{name}”" for name in step.columns[:2])
            return f"“{step.name}” is {pattern.format(first, second, listed(step.columns))}"
        case kinds.Bands():
            return f"“{step.name}” is “{step.column}” in the bands {listed(band_labels(step))}"
        case kinds.Flag():
            word = " or " if step.need == "any" else " and "
            return f"“{step.name}” says whether {conditions_text(step.when, word)}"
        case kinds.Score():
            points = ", ".join(
                f"“{grade}” as {'blank' if score is None else plain(score, 12)}"
                for grade, score in step.scores.items()
            )
            return f"“{step.name}” scores “{step.column}”: {points}"
        case kinds.Split():
            blank = "an unknown answer" if step.blank == "unknown" else "none chosen"
            return f"each choice in “{step.column}” becomes a yes/no column, and a blank is {blank}"
        case kinds.Elapsed():
            unit = "completed years" if step.unit == "age" else step.unit
            return f"“{step.name}” is the {unit} from “{step.start}” to “{step.end}”"
        case kinds.TimeToEvent():
            dates = " or ".join(f"“{name}”" for name in names_of(step.dates))
            return (
                f"“{step.name}” is the {step.unit} from “{step.start}” to {dates}, or else to "
                f"“{step.last_seen}”, and “{step.event}” says whether the event came"
            )
        case kinds.Previous():
            return (
                f"“{step.name}” is the “{step.column}” that the same “{step.person}” had in their "
                f"previous “{step.period}”"
            )
        case kinds.AppearsNext():
            unless = f", and where {conditions_text(step.unless)}" if step.unless else ""
            return (
                f"“{step.name}” is 1 if the same “{step.person}” appears in the next "
                f"“{step.period}”, and else 0. It is blank in the last one{unless}"
            )
        case kinds.Keep():
            return f"only the rows are kept where {conditions_text(step.when)}"
        case kinds.Replace():
            return f"values are replaced in {listed(list(step.values), MOST_NAMED)}"
        case kinds.Rename():
            pairs = [f"“{old}” is renamed “{new}”" for old, new in step.names.items()]
            return _some(pairs, ", ") or "no column is renamed"
        case kinds.Read():
            return f"“{step.column}” is read as a {step.kind}"


def conditions_text(conditions: Sequence[Condition], word: str = " and ") -> str:
    return word.join(map(_condition, conditions))


def _condition(condition: Condition) -> str:
    shown = [plain(v, 12) if isinstance(v, float) else str(v) for v in condition.values]
    name = f"“{condition.column}”"
    if shown:
        blank = " (or is blank)" if condition.or_blank else ""
        return f"{name} {TESTS[condition.test]} {_some(shown, ' or ')}{blank}"
    if condition.or_blank is not None and condition.or_blank == (condition.test == "in"):
        return f"{name} {TESTS[condition.test]} blank"
    return f"{name} meets a condition that is withheld"


def _some(parts: Sequence[str], word: str) -> str:
    more = len(parts) - MOST_NAMED
    return word.join(parts[:MOST_NAMED]) + (f"{word}{more:,} more" if more > 0 else "")


def _key(step: kinds.Matching) -> str:
    return " and ".join(f"“{name}”" for name in step.own_key)


def _summarizing(step: Summarize) -> str:
    told = [s for s in step.values if step.other or s != Summary("only", s.column, s.column)]
    values = _some([_summary(summary, step) for summary in told], "; ")
    if step.other is not None:
        return f"each row draws on its rows in “{step.other}”, by {_key(step)}: {values}"
    return f"the rows of each {_key(step)} become one" + (f": {values}" if values else "")


def _summary(summary: Summary, step: Summarize) -> str:
    column, order = f"“{summary.column}”", f"“{step.order}”" if step.order else "the file's order"
    target = f"“{step.decision}”"
    if summary.offset:
        target = f"day {plain(summary.offset, 12)} from {target}"
    what = {
        "only": f"the {column}",
        "first": f"the first {column} by {order}",
        "last": f"the last {column} by {order}",
        "nearest": f"the {column} nearest to {target}",
        "any": f"whether any {column} is yes" if summary.column else "whether there is a row",
        "count": f"the count of {column if summary.column else 'rows'}",
        "min": f"the lowest {column}",
        "max": f"the highest {column}",
    }.get(summary.how, f"the {summary.how} of {column}")
    parts = [f"“{summary.name}” is {what}" if summary.name else what]
    if summary.where:
        parts.append(f"where {conditions_text(summary.where)}")
    if summary.each:
        parts.append(f"for each “{summary.each}”")
    if summary.within is not None:
        parts.append(f"within {plain(summary.within, 12)} days of {target}")
    if summary.when and step.decision:
        parts.append(f"{'up to' if summary.when == 'before' else 'after'} “{step.decision}”")
    elif summary.when:
        parts.append(f"({summary.when} the decision)")
    return " ".join(parts)
