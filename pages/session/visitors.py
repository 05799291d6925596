"""The projects in the server's memory, so that a refresh finds its own again."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from pages.session.project import Project

KEPT_SECONDS = 1800  # after its tab has gone; as long as Streamlit waits for a dropped connection


class Visitor(NamedTuple):
    browser: str  # the secret in its cookie
    account: str  # empty without sign-in


@dataclass(eq=False)
class _Open:
    visitor: Visitor
    project: Project
    tab: str
    seen: float


@dataclass(eq=False)
class Visitors:
    is_connected: Callable[[str], bool]  # of a tab
    clock: Callable[[], float] = time.monotonic
    _open: list[_Open] = field(default_factory=list)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def project_for(self, visitor: Visitor, tab: str) -> Project:
        """The tab's own, or else the one that this visitor left last, or else a new one."""
        with self._lock:
            own = [one for one in self._open if one.visitor == visitor]
            left = [one for one in own if not self.is_connected(one.tab)]
            found = [one for one in own if one.tab == tab] or left
            if found:
                taken = max(found, key=lambda one: one.seen)
            else:
                self._open.append(taken := _Open(visitor, Project(), tab, 0))
            taken.tab, taken.seen = tab, self.clock()
            return taken.project

    def has(self, browser: str) -> bool:
        return any(one.visitor.browser == browser for one in self._open)

    def close_project(self, project: Project) -> None:
        self._close(lambda one: one.project is project)

    def close_browser(self, browser: str) -> None:
        self._close(lambda one: one.visitor.browser == browser)

    def close_abandoned(self) -> None:
        now = self.clock()
        for one in self._open:
            if self.is_connected(one.tab):
                one.seen = now
        self._close(lambda one: now - one.seen > KEPT_SECONDS)

    def _close(self, is_over: Callable[[_Open], bool]) -> None:
        with self._lock:
            over = [one for one in self._open if is_over(one)]
            self._open = [one for one in self._open if one not in over]
        for one in over:
            one.project.cancel_work()
