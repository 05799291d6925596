"""Limits on an exact search. They lie outside its package, which rests on Numba's private parts
and so is imported only where a search is made."""

from dataclasses import dataclass, replace

DEEPEST = 4


@dataclass(frozen=True)
class Limits:
    depth: int
    min_leaf: int = 1
    grid: int | None = None  # the most bins per column
    work: float = 30.0  # estimated seconds; a longer search is coarsened before it starts
    seconds: float = 900.0  # by the clock
    leaf_penalty: float = 0.0  # what each leaf after the first must add to the total reward

    def within(self, time_budget: float | None) -> "Limits":
        """Plan for a third of the budget, as estimates and machines vary."""
        if time_budget is None:
            return self
        return replace(self, work=time_budget / 3, seconds=time_budget)

    def part(self, share: float) -> "Limits":
        return replace(self, work=share * self.work, seconds=share * self.seconds)
