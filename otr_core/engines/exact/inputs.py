"""Checks on what callers pass to `optimal_tree`."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from otr_core.basics.arrays import Features, Floats
from otr_core.basics.errors import InputError
from otr_core.basics.limits import MAX_ARMS, MAX_ROWS, check_shape

LARGEST = 1e100  # so that no weighted total overflows


def whole_number(name: str, value: object, low: int, high: float = np.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"from {low} to {high}" if high < np.inf else f"of at least {low}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def covariates(x: ArrayLike, columns: int | None = None) -> Floats:
    values = _numbers("x", x, 2)
    if columns is not None and values.shape[1] != columns:
        raise InputError(f"x has {values.shape[1]} columns, but the tree was fitted on {columns}.")
    if np.isinf(values).any():
        raise InputError("x holds an infinite value. Use NaN for a blank.")
    return values


def check_codes(codes: Floats) -> None:
    if ((codes < 0) | (codes % 1 > 0) | (codes >= MAX_ROWS)).any():
        raise InputError(
            f"A category column must hold whole numbers from 0 to {MAX_ROWS - 1:,}, or NaN."
        )


def training_data(
    x: ArrayLike, rewards: ArrayLike, weights: ArrayLike | None, categories: Iterable[int]
) -> tuple[Features, Floats, Floats]:
    """The features, rewards and weights of the rows whose weight is not zero."""
    values, gains = covariates(x), _numbers("rewards", rewards, 2)
    weight = np.ones(len(values)) if weights is None else _numbers("weights", weights, 1)
    check_shape(*values.shape)
    if not values.size:
        raise InputError("x needs at least one row and one column.")
    for name, array in [("rewards", gains), ("weights", weight)]:
        if len(array) != len(values):
            raise InputError(f"x has {len(values):,} rows, but {name} has {len(array):,}.")
        if not np.abs(array).max(initial=0) < LARGEST:
            raise InputError(f"{name} holds a value that is blank, infinite or beyond {LARGEST}.")
    if not 1 <= gains.shape[1] <= MAX_ARMS:
        raise InputError(f"rewards needs a column per arm, from 1 to {MAX_ARMS} of them.")
    if weight.min() < 0 or not weight.any():
        raise InputError("weights must not be negative, nor all zero.")
    if not weight.all():
        values, gains, weight = values[weight > 0], gains[weight > 0], weight[weight > 0]

    if not isinstance(categories, Iterable):
        raise InputError("categories must list the positions of columns of x.")
    levels = np.zeros(values.shape[1], np.int64)
    for position in categories:
        column = whole_number("A position in categories", position, 0, len(levels) - 1)
        check_codes(values[:, column])
        levels[column] = np.nanmax(values[:, column], initial=0) + 1
    return Features(values, levels), gains, weight


def _numbers(name: str, given: ArrayLike, dimensions: int) -> Floats:
    try:
        array = np.asarray(given).astype(np.float64, order="C", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers, in rows of equal length.") from error
    if array.ndim != dimensions:
        shape = "a table, with a row per person" if dimensions == 2 else "one number per person"
        raise InputError(f"{name} must be {shape}; its shape is {array.shape}.")
    return array
