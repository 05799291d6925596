"""The doubly robust pseudo-outcome for a censored time, in discrete time so that ties are exact."""

from functools import partial

import numpy as np

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.hazards import Hazards, hazard_design
from otr_core.scoring.scores import Sample
from otr_core.tables.study import Outcome

MOST_TIMES = 256  # more distinct times are grouped at their quantiles
LEAST_FOLLOWED = 0.02
BLOCK_ROWS = 4096


def uncensored(sample: Sample, outcome: Outcome, run: Run) -> tuple[Floats, Floats]:
    """The outcome's measure, from the time followed; and each row's weight as a complete case.

    A competing event is an observed outcome: that person never has the event, so the mean is that
    of the cumulative incidence. All hazards are cross-fitted.
    """
    time, event, ended, horizon = outcome.values, outcome.event, outcome.ended, outcome.horizon
    assert event is not None
    complete = ended | (time >= horizon)
    survives = (time > horizon) | (~ended & (time >= horizon))
    had_event, ruled_out = event & ~survives, ended & ~event & ~survives
    spared = {"mean_time": horizon, "survival": 1.0, "risk": 0.0}[outcome.measure]

    def struck(at: Floats) -> Floats:
        return at if outcome.measure == "mean_time" else np.full(len(at), 1 - spared)

    value = np.where(had_event, struck(time), spared)
    if complete.all():
        return value, np.ones(len(time))

    early = time[~survives]
    ends = np.unique(early)
    if len(ends) > MOST_TIMES:
        ends = np.unique(np.quantile(early, np.linspace(0, 1, MOST_TIMES), method="higher"))
    step = np.where(survives, len(ends), np.searchsorted(ends, time))
    times = np.bincount(step[~survives], early) / np.bincount(step[~survives])
    # At a tie the event comes first, then a competing one, and censoring last.
    last_followed = step - (had_event | ruled_out)

    design, arm = hazard_design(sample.features, sample.arm, sample.arms), sample.arm
    pseudo_outcome, completeness = np.empty((2, len(time)))
    for index in np.unique(sample.fold):
        run.report(0)
        weight = sample.units.weight * (sample.fold != index)
        fit = partial(Hazards.fit, design, arm, weight=weight, shape=(sample.arms, len(ends)))
        events, losses = fit(step, had_event), fit(last_followed, ~complete)
        rivals = fit(step - had_event, ruled_out) if ruled_out.any() else None
        held = np.flatnonzero(sample.fold == index)
        for rows in np.array_split(held, len(held) // BLOCK_ROWS + 1):
            who = design[rows], arm[rows]
            rival = rivals.of(*who) if rivals else None
            expected = _expected_beyond(events.of(*who), struck(times), spared, rival)
            history = value[rows], complete[rows], step[rows]
            lost = losses.of(*who)
            pseudo_outcome[rows], completeness[rows] = augmented(*history, expected, lost)
    return pseudo_outcome, completeness


def _expected_beyond(
    hazard: Floats, struck: Floats, spared: float, competing: Floats | None = None
) -> Floats:
    """(rows, steps) the expected outcome of someone still free of any event after each step.

    The outcome is `struck` (steps,) with the event at a step, and `spared` without it.
    """
    expected = np.empty_like(hazard)
    later = np.full(len(hazard), float(spared))
    for step in reversed(range(len(struck))):
        expected[:, step] = later
        if competing is not None:
            later = later + competing[:, step] * (spared - later)
        later = later + hazard[:, step] * (struck[step] - later)
    return expected


def augmented(
    value: Floats, complete: Bools, step: Ints, expected: Floats, loss_hazard: Floats
) -> tuple[Floats, Floats]:
    """Complete cases over their chance of being followed, plus what the lost would have had."""
    followed = np.maximum(np.cumprod(1 - loss_hazard, axis=1), LEAST_FOLLOWED)
    before = np.c_[np.ones(len(value)), followed]
    # Taken from the bounded curve, so that the weights of every row still add up to 1.
    hazard = 1 - followed / before[:, :-1]
    steps = np.arange(expected.shape[1])
    lost = (steps == step[:, None]) & ~complete[:, None]
    at_risk = (steps < step[:, None]) | lost
    completeness = complete / before[np.arange(len(value)), step]
    correction = (expected / followed * (lost - hazard * at_risk)).sum(1)
    return completeness * value + correction, completeness
