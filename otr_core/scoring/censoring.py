"""The doubly robust pseudo-outcome for a censored time, in discrete time so that ties are exact."""

import numpy as np

from otr_core.basics.arrays import Bools, Floats, Ints
from otr_core.basics.run import Run
from otr_core.engines.hazards import Hazards, hazard_design
from otr_core.scoring.scores import Sample

MOST_TIMES = 256  # more distinct times are grouped at their quantiles
LEAST_FOLLOWED = 0.02
BLOCK_ROWS = 4096


def uncensored(
    sample: Sample, event: Bools, horizon: float, measure: str, run: Run
) -> tuple[Floats, Floats]:
    """The time up to the horizon, or survival beyond it, from `sample.response`, the time followed;
    and each row's weight as a complete case. Both hazards are cross-fitted."""
    time = sample.response
    complete = event | (time >= horizon)
    survives = (time > horizon) | (~event & (time >= horizon))
    value = survives.astype(np.float64) if measure == "survival" else np.minimum(time, horizon)
    if complete.all():
        return value, np.ones(len(time))

    early = time[~survives]
    ends = np.unique(early)
    if len(ends) > MOST_TIMES:
        ends = np.unique(np.quantile(early, np.linspace(0, 1, MOST_TIMES), method="higher"))
    step = np.where(survives, len(ends), np.searchsorted(ends, time))
    times = np.bincount(step[~survives], early) / np.bincount(step[~survives])
    had_event = event & ~survives
    # At a tie the event comes first, so its row is not at risk of censoring at that step.
    last_followed = step - had_event

    design, arm = hazard_design(sample.features, sample.arm, sample.arms), sample.arm
    pseudo_outcome, completeness = np.empty((2, len(time)))
    for index in np.unique(sample.fold):
        run.report(0)
        weight = sample.units.weight * (sample.fold != index)
        shape = sample.arms, len(ends)
        events = Hazards.fit(design, arm, step, had_event, weight, shape)
        losses = Hazards.fit(design, arm, last_followed, ~complete, weight, shape)
        held = np.flatnonzero(sample.fold == index)
        for rows in np.array_split(held, len(held) // BLOCK_ROWS + 1):
            expected = _expected_beyond(events.of(design[rows], arm[rows]), times, horizon, measure)
            history = value[rows], complete[rows], step[rows]
            lost = losses.of(design[rows], arm[rows])
            pseudo_outcome[rows], completeness[rows] = augmented(*history, expected, lost)
    return pseudo_outcome, completeness


def _expected_beyond(hazard: Floats, times: Floats, horizon: float, measure: str) -> Floats:
    """(rows, steps) the expected outcome of someone still free of the event after each step."""
    expected = np.empty_like(hazard)
    later = np.full(len(hazard), 1.0 if measure == "survival" else horizon)
    for step in reversed(range(len(times))):
        expected[:, step] = later
        later = later + hazard[:, step] * ((0 if measure == "survival" else times[step]) - later)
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
