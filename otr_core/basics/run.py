"""What a piece of work needs besides its data: random streams, progress and workers."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

Progress = Callable[[float, str], object]
Item = TypeVar("Item")
Output = TypeVar("Output")


@dataclass(frozen=True)
class Run:
    seed: int = 0
    progress: Progress | None = None  # may raise Cancelled
    start: float = 0.0  # this piece's stretch of the whole progress bar
    end: float = 1.0
    message: str = "Working"
    alone: bool = False  # the work is too small to share out, or is a worker's share already

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that adding one changes no other."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def report(self, done: float) -> None:
        """Say what share of this piece is done. Call it often: it is where a cancel lands."""
        if self.progress is not None:
            self.progress(self.start + done * (self.end - self.start), self.message)

    def part(self, start: float, end: float, message: str | None = None) -> "Run":
        span = self.end - self.start
        return replace(
            self,
            start=self.start + start * span,
            end=self.start + end * span,
            message=message or self.message,
        )

    def map(self, task: Callable[[Item, "Run"], Output], items: Sequence[Item]) -> list[Output]:
        """`task(item, run)` for each item, on joblib's workers. Any number gives one result."""
        if self.alone:
            edges = np.linspace(0, 1, len(items) + 1).tolist()
            return [task(item, self.part(*edges[i : i + 2])) for i, item in enumerate(items)]
        from joblib import Parallel, delayed  # slow to import, and advising never needs it

        shares = [0.0] * len(items)

        def advance(index: int, done: float, message: str) -> None:
            shares[index] = max(shares[index], done)
            replace(self, message=message).report(sum(shares) / len(shares))

        runs = [
            Run(self.seed, partial(advance, i), message=self.message, alone=True)
            for i in range(len(items))
        ]
        workers = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
        outputs: list[Output] = []
        for output in workers(map(delayed(task), items, runs)):
            advance(len(outputs), 1.0, self.message)
            outputs.append(output)
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        # A callback cannot follow a task to another machine.
        return partial(Run, alone=self.alone), (self.seed,)
