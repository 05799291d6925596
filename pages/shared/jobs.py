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
from pages.shared import text

Progress = Callable[[float, str], None]
POLL_SECONDS = 0.4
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


def watch(name: str) -> Job | None:
    """Show the job's progress, or why it stopped. Returns it once, when it has just succeeded."""
    job = _jobs().get(name)
    if job is None:
        return None
    if not job.ended.is_set():
        _progress(name, job)
        return None
    del _jobs()[name]
    if job.failure:
        text.notice("serious", job.failure)
    elif not job.succeeded:
        text.notice("info", "Cancelled. Nothing was changed.")
    return job if job.succeeded else None


@st.fragment(run_every=POLL_SECONDS)
def _progress(name: str, job: Job) -> None:
    if job.ended.is_set():
        st.rerun()
    doing = "Stopping" if job.cancel.is_set() else text.literal(job.message)
    st.progress(job.share, f"{doing}… {time.monotonic() - job.started:.0f} s")
    st.button("Cancel", key=f"cancel {name}", on_click=job.cancel.set)
