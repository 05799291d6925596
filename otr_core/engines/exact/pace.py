"""Threads, progress, cancelling and the time budget of one search."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

import numba

from otr_core.basics.run import Run

Output = TypeVar("Output")

WORTH_THREADS = 0.1  # estimated seconds; below this, starting them costs more than it saves
REPORT_EVERY = 0.1  # seconds


class OutOfTime(Exception):
    """The time budget is used up."""


class Pace:
    def __init__(self, run: Run, expected: float, deadline: float = float("inf")) -> None:
        self._run, self._expected, self._deadline = run, expected, deadline
        self._done, self._next_report = 0.0, 0.0
        self._shared = False
        self._error: BaseException | None = None

    def spend(self, work: float) -> None:
        """Note that so many estimated seconds of work begin. This is where a search is stopped."""
        now = time.monotonic()
        if self._error is not None:
            raise self._error
        if now > self._deadline:
            raise OutOfTime
        if now >= self._next_report:
            self._next_report = now + REPORT_EVERY
            self._report()
        self._done += work

    def call(self, kernel: Any, *arguments: Any) -> Any:
        """Call a kernel. Its first use is announced, and is not charged to the time budget."""
        if not kernel.overloads:
            self._report("Preparing the tree search (slow only the first time)")
            deadline, began = self._deadline, time.monotonic()
            kernel.compile(tuple(map(numba.typeof, arguments)))
            self._deadline, self._next_report = deadline + time.monotonic() - began, 0.0
        return kernel(*arguments)

    def share(self, strand: Callable[[], Output], work: float, most: int = 64) -> list[Output]:
        """Run copies of `strand`, which draw tasks from one queue, on up to `most` threads.

        Only the outermost search of a long job gets more than one.
        """
        if work < WORTH_THREADS or self._shared:
            return [strand()]
        from joblib import Parallel, cpu_count, delayed  # slow to import

        count = min(cpu_count(), most)
        self._shared = True
        try:
            return Parallel(count, require="sharedmem")(delayed(strand)() for _ in range(count))
        except BaseException as error:
            self._error = error  # stops the other strands
            raise
        finally:
            self._shared = False

    def _report(self, message: str | None = None) -> None:
        # Pruning makes the total a guess, so the bar slows down instead of running over.
        share = self._done / (self._done**4 + self._expected**4 + 1e-36) ** 0.25
        self._run.part(0, 1, message).report(share)
