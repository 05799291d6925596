"""Who got which arm, and with what known probability."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from otr_core.basics.arrays import Bools, Floats, Ints, one_hot
from otr_core.basics.errors import InputError
from otr_core.basics.limits import MAX_ARMS
from otr_core.basics.spec import Label
from otr_core.columns import match_labels, yes_no
from otr_core.findings.words import listed
from otr_core.rules.arms import arm_index
from otr_core.rules.programs import CONTROL_WORDS, NO_PROGRAM, Programs
from otr_core.tables.source import Source
from otr_core.tables.study import NOT_REACHED

SMALLEST_ARM = 5


class Arms(NamedTuple):
    treatment: tuple[str, ...]  # the columns, by their labels
    labels: tuple[str, ...]  # as the user calls the arms
    as_written: Programs  # by the table's own words, which alone may decide anything
    arm: Ints  # (rows,) NOT_REACHED where a treatment column is blank
    programs: Floats  # (arms, programs)


def read_arms(source: Source, names: tuple[str, ...]) -> Arms:
    """The values of one column, or the observed combinations of several."""
    columns = [source.labels(name) for name in names]
    names = tuple(source.name(name) for name in names)
    codes = np.column_stack([column.codes for column in columns]).astype(np.int64)
    known = (codes >= 0).all(1)
    # The first column varies fastest, so that single programs come in the order they were named.
    arm = np.full(len(codes), NOT_REACHED)
    arm[known] = pd.DataFrame(codes[known, ::-1]).groupby(list(range(len(names)))).ngroup()
    _, first, sizes = np.unique(arm[known], return_index=True, return_counts=True)
    combinations = codes[known][first]
    if len(sizes) > MAX_ARMS or (len(sizes) > 8 and np.median(sizes) < SMALLEST_ARM):
        raise InputError(
            f"{listed(names)} takes {len(sizes):,} different values, as a dose or an ID would. A "
            f"treatment has a few arms (at most {MAX_ARMS}): group its values first."
        )
    levels = [list(column.categories) for column in columns]
    titles = tuple(map(source.wording.label, names))
    if len(names) == 1:
        written, labels = levels[0], source.wording.values(names[0], levels[0])
        programs = np.empty((len(sizes), 0))
    else:
        values = [[v[code] for v, code in zip(levels, row, strict=True)] for row in combinations]
        written, labels = ([_combination(n, levels, v) for v in values] for n in (names, titles))
        parts = [one_hot(combinations[:, j], len(v))[:, 1:] for j, v in enumerate(levels)]
        programs = np.hstack(parts)
    arms = Arms(titles, tuple(labels), Programs.of(names, written), arm, programs)
    if labels != written:
        _check_names(arms)
    return arms


def _check_names(arms: Arms) -> None:
    """Each must stand for its own arm, whichever way a setting or a file spells it."""
    own = np.arange(len(arms.labels))
    as_value = match_labels(arms.labels, arms.as_written.arms)
    unclear = (match_labels(arms.labels, arms.labels) != own) | (as_value >= 0) & (as_value != own)
    if unclear.any():
        raise InputError(
            f"The name “{arms.labels[unclear.argmax()]}” could mean two of the arms. Give each a "
            "name of its own. To make one arm of two, replace its values instead."
        )
    if not np.array_equal(Programs.of(arms.treatment, arms.labels).member, arms.as_written.member):
        raise InputError(f"Named {listed(arms.treatment)}, the programs cannot be told apart.")


def _combination(names: tuple[str, ...], levels: list[list[str]], values: list[str]) -> str:
    pairs = list(zip(names, values, strict=True))
    if NO_PROGRAM in names or any(yes_no(v) is None for column in levels for v in column):
        return ", ".join(f"{name}={value}" for name, value in pairs)
    return " + ".join(name for name, value in pairs if yes_no(value)) or NO_PROGRAM


def too_small(arms: Arms, has_outcome: Bools) -> dict[int, int]:
    """The arms with too few outcomes to learn from, and how many each has."""
    sizes = np.bincount(arms.arm[has_outcome & (arms.arm >= 0)], minlength=len(arms.labels))
    return {arm: int(size) for arm, size in enumerate(sizes) if size < SMALLEST_ARM}


def reference_arm(arms: Arms, chosen: Label | None) -> int:
    """The user's choice; else the arm with the fewest programs, or one named like a control."""
    programs, labels = arms.as_written, arms.as_written.arms
    if chosen is not None:
        return arm_index(chosen, arms.labels, "reference")
    if programs.names:
        return int(programs.member.sum(1).argmin())
    controls = (i for i, label in enumerate(labels) if label.casefold().startswith(CONTROL_WORDS))
    return next(controls, 0)


def known_propensities(
    source: Source, given: dict[str, float | str], arms: Arms, dropped: tuple[str, ...]
) -> Floats:
    """(rows, arms) from a probability or a column per arm; one arm may be left to the rest."""
    labels = arms.labels + dropped
    chances = np.full((len(arms.arm), len(labels)), np.nan)
    named = [arm_index(label, labels, "propensity") for label in given]
    for arm, value in zip(named, given.values(), strict=True):
        chances[:, arm] = source.numbers(value) if isinstance(value, str) else value
    rest = [arm for arm in range(len(labels)) if arm not in named]
    if len(rest) > 1:
        raise InputError(f"`propensity` lacks the arms {listed([labels[arm] for arm in rest])}.")
    chances[:, rest] = (1 - chances[:, named].sum(1, keepdims=True)).round(12)
    chances[arms.arm == NOT_REACHED] = 1 / len(labels)
    for fault, rows in {
        "is blank, or not between 0 and 1": ~((chances >= 0) & (chances <= 1)).all(1),
        "does not add up to 1 over the arms": np.abs(chances.sum(1) - 1) > 0.006 * len(labels),
        "is 0 for the arm that was given": chances[np.arange(len(chances)), arms.arm] == 0,
    }.items():
        if rows.any():
            raise InputError(f"The known `propensity` {fault} in {source.row(rows.argmax())}.")
    chances = chances[:, : len(arms.labels)]
    return chances / chances.sum(1, keepdims=True)
