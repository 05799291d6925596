"""The outcome column as a response in which larger is better."""

import math
from itertools import compress
from typing import Literal

import numpy as np

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.rounding import plain
from otr_core.basics.spec import Label, Spec
from otr_core.columns import match_labels, yes_no
from otr_core.findings.words import listed
from otr_core.rules.outcome import Scale
from otr_core.tables.source import Source
from otr_core.tables.study import Outcome
from otr_core.tables.wording import Wording

# The chance of still being followed at the horizon, in each arm: the least accepted, and advised.
LEAST_FOLLOWED = 0.03
WELL_FOLLOWED = 0.25


def is_recorded(source: Source, spec: Spec) -> Bools:
    """Who has an outcome at all."""
    if spec.event is not None:
        return ~np.isnan(source.numbers(spec.outcome) + _marks(source, spec.event, spec)[0])
    return ~np.isnan(_values(source, spec)[0])


def read_outcome(source: Source, spec: Spec, arm: Ints) -> Outcome:
    if spec.event is not None:
        return _time_to_event(source, spec, spec.event, arm)
    values, name = _values(source, spec)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if low == high:
        raise InputError(f"The outcome “{name}” is constant: no arm can be told from another.")
    if max(-low, high) > 1e100:
        raise InputError(f"The outcome “{name}” holds a number too large to be a measurement.")
    if (np.isnan(values) | (values == low) | (values == high)).all():
        worst, best = (low, high) if spec.better == "higher" else (high, low)
        is_yes_no = (low, high) == (0, 1)
        scale = Scale(name, "probability" if is_yes_no else "two_values", best - worst, worst)
    else:
        scale = Scale(name, "number", 1.0 if spec.better == "higher" else -1.0, 0.0)
    return Outcome(scale, (values - scale.offset) / scale.factor)


def _values(source: Source, spec: Spec) -> tuple[Floats, str]:
    if spec.event_value is None and source.kind(spec.outcome) != "category":
        name, wording = source.name(spec.outcome), source.wording
        # Without brackets, since the axes put the whole name in them.
        unit = f" in {wording.units[name]}" if name in wording.units else ""
        return source.numbers(spec.outcome), wording.label(name) + unit
    return _marks(source, spec.outcome, spec)


def event_levels(levels: list[str], name: str, spec: Spec) -> Bools | None:
    """Which of a column's labels are the event; None if neither they nor the settings say."""
    if spec.event_value is None:
        answers = [yes_no(level) for level in levels]
        has_both = {True, False} <= set(answers) and not any(map(str.isdigit, levels))
        return np.array(answers, bool) if None not in answers or has_both else None
    return _named_levels(levels, name, "event_value", spec.event_value)


def competing_levels(levels: list[str], name: str, spec: Spec) -> Bools:
    """Which of a column's labels rule the event out."""
    if spec.competing_value is None:
        return np.zeros(len(levels), bool)
    competes = _named_levels(levels, name, "competing_value", spec.competing_value)
    if (is_event := event_levels(levels, name, spec)) is not None and (is_event & competes).any():
        both = levels[(is_event & competes).argmax()]
        raise InputError(f"“{both}” in “{name}” cannot both be the event and rule it out.")
    return competes


def _named_levels(
    levels: list[str], name: str, setting: str, wanted: Label | tuple[Label, ...]
) -> Bools:
    values = wanted if isinstance(wanted, tuple) else (wanted,)
    found = match_labels([str(value) for value in values], levels)
    if (found < 0).any() or not len(found):
        raise InputError(f"`{setting}` is not among the values of “{name}”: {listed(levels, 6)}.")
    return np.isin(np.arange(len(levels)), found)


def _marks(source: Source, name: str, spec: Spec) -> tuple[Floats, str]:
    """1 where the column holds the event, 0 where it holds anything else; and what 1 means."""
    labels, name = source.labels(name), source.name(name)
    is_event = event_levels(list(labels.categories), name, spec)
    assert is_event is not None  # or else it has been asked
    title = source.wording.label(name) if spec.event_value is None else held(source, name, is_event)
    return np.append(is_event, np.nan)[labels.codes], title


def held(source: Source, name: str, levels: Bools) -> str:
    """Such as "status is dead or lost"."""
    name = source.name(name)
    called = source.wording.values(name, list(source.labels(name).categories))
    return f"{source.wording.label(name)} is {' or '.join(compress(called, levels))}"


def _time_to_event(source: Source, spec: Spec, event_column: str, arm: Ints) -> Outcome:
    time, name = source.numbers(spec.outcome), source.name(spec.outcome)
    if (time < 0).any():
        raise InputError(f"The time “{name}” is negative in {source.row((time < 0).argmax())}.")
    marks = _marks(source, event_column, spec)[0]
    # Someone with no record was followed for no time, which the censoring model then allows for.
    recorded = ~np.isnan(time + marks)
    time, event = np.where(recorded, time, 0), recorded & (marks == 1)
    if not event.any():
        raise InputError(f"Nobody has the event in “{source.name(event_column)}”.")
    labels = source.labels(event_column)
    competes = competing_levels(list(labels.categories), source.name(event_column), spec)
    competing = recorded & np.append(competes, False)[labels.codes]
    advised = suggested_horizon(time, event | competing, arm)
    horizon = spec.horizon or advised
    if not 0 < horizon <= _followed_until(time, event | competing, arm, LEAST_FOLLOWED):
        raise InputError(
            f"Too few people were followed as far as a horizon of {plain(horizon, 6)} in “{name}”. "
            + (f"A horizon of {plain(advised)} would work." if advised else "")
        )
    if not (event & (time < horizon)).any():
        first = plain(time[event].min())
        raise InputError(f"Nobody has the event before the horizon; the first is at {first}.")
    sign, label = (1.0 if spec.better == "higher" else -1.0), source.wording.label(name)
    shown = f"{plain(horizon, 6)} {source.wording.units.get(name, '')}".strip()
    is_share = spec.measure == "survival"
    if competes.any():  # "beyond" would promise that they were still there
        title = "no event" if is_share else "time not lost to the event"
        title += f" {within(horizon, name, source.wording)}"
    elif is_share:
        title = f"{label} beyond {shown} without the event"
    else:
        title = f"{label} without the event, up to {shown}"
    kind: Literal["probability", "number"] = "probability" if is_share else "number"
    scale = Scale(title, kind, sign, (1 - sign) / 2 if is_share else 0.0)
    rivals = competing if competes.any() else None
    return Outcome(scale, time, event, horizon, spec.measure, rivals, source.wording)


def within(horizon: float, time: str, wording: Wording) -> str:
    """Such as "within 18 months". `time` is the column's name, which may be no unit."""
    is_unit = time.casefold() in ("hours", "days", "weeks", "months", "years", "terms")
    if unit := wording.units.get(time, time if is_unit else None):
        return f"within {plain(horizon, 6)} {unit}"
    return f"until {wording.label(time)} is {plain(horizon, 6)}"


def suggested_horizon(time: Floats, event: Bools, arm: Ints) -> float:
    """A round time to which every arm is well followed."""
    longest = min(_followed_until(time, event, arm, WELL_FOLLOWED), float(time.max()))
    if longest <= 0:
        return 0.0
    step = 10.0 ** (math.floor(math.log10(longest)) - 1)
    return min(float(f"{math.floor(longest / step + 1e-9) * step:.12g}"), longest)


def _followed_until(time: Floats, event: Bools, arm: Ints, share: float) -> float:
    """The last time at which each arm's reverse Kaplan–Meier curve still stood at `share`."""
    limit = np.inf
    for rows in (arm == index for index in np.unique(arm)):
        if not event[rows].all():
            order = np.lexsort((~event[rows], time[rows]))  # at a tie, events come first
            followed = np.cumprod(1 - ~event[rows][order] / np.arange(len(order), 0, -1))
            limit = min(limit, time[rows][order][min((followed >= share).sum(), len(order) - 1)])
    return float(limit)
