"""Threads, progress, cancelling and the budgets of one search."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numba

from otr_core.basics.errors import Cancelled
from otr_core.basics.run import Run

Output = TypeVar("Output")

WORTH_THREADS = 0.02  # estimated seconds; below this, starting them costs more than it saves
REPORT_EVERY = 0.1  # seconds


class OutOfTime(Exception):
    """The clock has run out."""


class TooMuchWork(Exception):
    """Bounds ruled out far less than was estimated."""


class Pace:
    """Work is counted in estimated seconds, which are the same on every machine."""

    def __init__(self, run: Run, expected: float, most: float, deadline: float) -> None:
        self._run, self._expected, self._most, self._deadline = run, expected, most, deadline
        self._nanoseconds = 0  # whole, so that the order in which threads add cannot matter
        self._next_report = 0.0
        self._lock = threading.Lock()
        self._sharing = self._stopped = False

    def spend(self, work: float) -> None:
        """Note that this much work begins. This is where a search is stopped."""
        with self._lock:
            now = time.monotonic()
            if self._stopped:
                raise Cancelled
            if now > self._deadline:
                raise OutOfTime
            if now >= self._next_report:
                self._next_report = now + REPORT_EVERY
                self._report()
            self._nanoseconds += int(1e9 * work)

    def check_work(self) -> None:
        """Give up on too much work, but only where no other thread can be adding to it."""
        if not self._sharing and self._nanoseconds > 1e9 * self._most:
            raise TooMuchWork

    def call(self, kernel: Any, *arguments: Any) -> Any:
        """Call a kernel. Its first use is announced, and is not charged to the clock."""
        if not kernel.overloads:
            with self._lock:
                self._report("Preparing the tree search (slow only the first time)")
                began = time.monotonic()
                kernel.compile(tuple(map(numba.typeof, arguments)))
                self._deadline += time.monotonic() - began
                self._next_report = 0.0
        return kernel(*arguments)

    def share(self, strand: Callable[[], Output], work: float, most: int = 64) -> list[Output]:
        """Run copies of `strand`, which draw tasks from one iterator, on up to `most` threads.

        Only the outermost search gets more than one. They share memory, so they are never
        joblib's workers, which may be on other machines; joblib only says how many there are.
        """
        if self._sharing:
            return [strand()]
        self._sharing = True
        try:
            if work < WORTH_THREADS:
                return [strand()]
            from joblib import cpu_count  # slow to import

            return self._on_threads(strand, min(cpu_count(), most))
        finally:
            self._sharing = False

    def drain(self, lazy: Iterator[Output], work: float, most: int) -> list[Output]:
        """Everything in a `map`, in any order. Unlike a generator, threads may share one."""
        return [item for part in self.share(lambda: list(lazy), work, most) for item in part]

    def _on_threads(self, strand: Callable[[], Output], count: int) -> list[Output]:
        if count == 1:
            return [strand()]
        with ThreadPoolExecutor(count) as pool:
            futures = [pool.submit(strand) for _ in range(count)]
            try:
                return [future.result() for future in wait(futures, None, FIRST_EXCEPTION).done]
            except BaseException:
                self._stopped = True
                raise

    def _report(self, message: str | None = None) -> None:
        # Pruning makes the total a guess, so the bar slows down instead of running over.
        done = self._nanoseconds / 1e9
        self._run.part(0, 1, message).report(done / (done**4 + self._expected**4) ** 0.25)
