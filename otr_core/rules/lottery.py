"""Lotteries that swap people's arms. No arm's count changes, so every limit still holds."""

from typing import NamedTuple

import numpy as np

from otr_core.basics.arrays import Floats, Ints


class Draw(NamedTuple):
    arm: Ints  # (people,)
    chances: Floats  # (people, arms) exact, over all possible draws


def shuffled(draw: Draw, pool: Ints, share: float, rng: np.random.Generator) -> Draw:
    """In each pool, a random `share` of the people put their arms in a hat and draw again."""
    sizes = np.bincount(pool)
    drawn = np.round(share * sizes)
    order = np.lexsort((rng.random(len(pool)), pool))
    place = np.arange(len(pool)) - (sizes.cumsum() - sizes)[pool[order]]
    entrants = order[place < drawn[pool[order]]]
    arm = draw.arm.copy()
    arm[entrants] = draw.arm[entrants[np.lexsort((rng.random(len(entrants)), pool[entrants]))]]
    # The chance of getting the arm of one particular other person of the pool.
    swap = (np.maximum(drawn - 1, 0) / np.maximum(sizes * (sizes - 1), 1))[pool, None]
    totals = np.column_stack([np.bincount(pool, column, len(sizes)) for column in draw.chances.T])
    chances = draw.chances * (1 - swap * sizes[pool, None]) + swap * totals[pool]
    return Draw(arm, chances.round(12).clip(0, 1))
