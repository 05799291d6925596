"""The visitor's running work, by name."""

from collections.abc import Callable
from typing import Any

from pages.session.job import Job, Progress
from pages.session.state import visit


def start(name: str, work: Callable[[Progress], Any]) -> None:
    visit().start(name, work)


def running(name: str) -> bool:
    return visit().is_running(name)


def find(name: str) -> Job | None:
    return visit().jobs.get(name)


def forget(name: str) -> None:
    del visit().jobs[name]
