"""The outcomes that are reported beside the main one, or weighed into it."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from otr_core.basics.arrays import Floats, Ints
from otr_core.basics.errors import InputError
from otr_core.basics.rounding import plain
from otr_core.basics.spec import Also, Spec
from otr_core.columns.labels import label_counts
from otr_core.findings import LEAST_COUNT
from otr_core.rules.outcome import Scale
from otr_core.tables.outcome import competing_levels, held, read_outcome, within
from otr_core.tables.source import Source
from otr_core.tables.study import Outcome


def spec_of(further: Also, spec: Spec) -> Spec:
    """The same study, had this been its outcome."""
    own = {"outcome": further.outcome, "better": further.better, "event_value": further.event_value}
    return structs.replace(spec, **own, event=None, competing_value=None, also=())


def read_outcomes(source: Source, spec: Spec, arm: Ints) -> tuple[Outcome, tuple[Outcome, ...]]:
    """The outcome that the rule pursues, and those to report beside it."""
    main = read_outcome(source, spec, arm)
    further = [read_outcome(source, spec_of(each, spec), arm) for each in spec.also]
    if main.competing is not None:
        return main, (_competing_risk(main, source, spec), *further)
    weights = [each.weight or 0.0 for each in spec.also]
    if any(weights):
        return _weighed(main, further, weights), (main, *further)
    return main, tuple(further)


def risk_by_horizon(outcome: Outcome, what: str, time: str, is_bad: bool) -> Outcome:
    """A time to event, as the cumulative incidence of that event at its horizon."""
    name = f"{what} {within(outcome.horizon, time, outcome.wording)}"
    scale = Scale(name, "probability", -1.0 if is_bad else 1.0, float(is_bad))
    return replace(outcome, scale=scale, measure="risk")


def _competing_risk(main: Outcome, source: Source, spec: Spec) -> Outcome:
    assert spec.event is not None
    labels, column = source.labels(spec.event), source.name(spec.event)
    levels = list(labels.categories)
    competes = competing_levels(levels, column, spec)
    common = label_counts(labels) >= LEAST_COUNT
    what = held(source, column, competes)
    if not common[competes].all():  # the name goes into shared files
        what = "a competing event"
    swapped = replace(main, event=main.competing, competing=main.event)
    return risk_by_horizon(swapped, what, source.name(spec.outcome), is_bad=True)


def _weighed(main: Outcome, further: list[Outcome], weights: list[float]) -> Outcome:
    """The sum, in the main outcome's units. It is missing where any of its parts is."""
    total, name = _as_recorded(main), main.scale.name
    for outcome, weight in zip(further, weights, strict=True):
        if weight:
            agrees = outcome.scale.better == main.scale.better
            total = total + (weight if agrees else -weight) * _as_recorded(outcome)
            name += f" {'+' if agrees else '−'} {plain(weight)} × {outcome.scale.name}"
    if len(np.unique(total[~np.isnan(total)])) < 2:
        raise InputError(f"“{name}” is blank or the same for everyone: no arm can be told apart.")
    sign = float(np.sign(main.scale.factor))
    return Outcome(Scale(name, "number", sign, 0.0), sign * total)


def _as_recorded(outcome: Outcome) -> Floats:
    return outcome.scale.offset + outcome.scale.factor * outcome.values
