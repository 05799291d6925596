"""The one damped Newton loop. Each model supplies its own step."""

from collections.abc import Callable
from typing import TypeVar

State = TypeVar("State")
Move = Callable[[float], tuple[State, float]]  # from a share of the step to a state and its loss

LENGTHS = (1, 0.4, 0.1, 0)


def newton(
    state: State,
    step: Callable[[State, int], tuple[float, Move[State]]],
    *,
    most: int,
    tolerance: float,
    slack: float = 0,
    fewest: int = 1,
) -> State:
    """`step(state, number)` gives the loss now, and the move from there.

    A move is shortened until the loss rises by at most `slack`, which leaves room for a penalty
    that the loss omits. The loop ends once a move changes the loss by less than `tolerance`.
    """
    for number in range(most):
        before, move = step(state, number)
        for length in LENGTHS:
            state, after = move(length)
            if after <= before + slack:
                break
        if number + 1 >= fewest and abs(before - after) < tolerance:
            break
    return state
