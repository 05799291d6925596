"""Long work in a thread, so that a click cannot throw it away and the user can cancel it."""

import logging
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from otr_core.basics.errors import Cancelled, InputError

Progress = Callable[[float, str], None]
UNEXPECTED = "Something went wrong inside OTR Advisor. Your table and settings are unchanged."


@dataclass(eq=False)
class Job:
    share: float = 0.0
    message: str = "Starting"
    value: Any = None  # what the work returned
    failure: str = ""
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    succeeded: bool = False
    started: float = field(default_factory=time.monotonic)

    def report(self, share: float, message: str) -> None:
        if self.cancel.is_set():
            raise Cancelled
        self.share, self.message = min(max(share, self.share), 1.0), message

    def run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.value, self.succeeded = work(self.report), True
        except Cancelled:
            pass
        except InputError as error:
            self.failure = str(error)
        except MemoryError:
            self.failure = "The computer ran out of memory. Try fewer rows or columns."
        except Exception:
            logging.getLogger(__name__).exception("Background work failed")
            self.failure = UNEXPECTED
        finally:
            self.ended.set()


class _Jobs(dict[str, Job]):
    """A session's jobs. Unlike a plain dict, its end can be watched for."""


def _jobs() -> _Jobs:
    return st.session_state.setdefault("jobs", _Jobs())


def start(name: str, work: Callable[[Progress], Any]) -> None:
    """Run `work(progress)`, which must make no Streamlit calls. It stops if the visitor leaves."""
    if running(name):
        return
    job = _jobs()[name] = Job()
    weakref.finalize(_jobs(), job.cancel.set)
    threading.Thread(target=job.run, args=[work], name=name, daemon=True).start()


def running(name: str) -> bool:
    return name in _jobs() and not _jobs()[name].ended.is_set()


def find(name: str) -> Job | None:
    return _jobs().get(name)


def forget(name: str) -> None:
    del _jobs()[name]
