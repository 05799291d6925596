"""A background job's progress, with a button that cancels it."""

import time

import streamlit as st

from pages.session import jobs
from pages.session.job import Job
from pages.views import text

POLL_SECONDS = 0.4


def watch(name: str) -> Job | None:
    """Show the job's progress, or why it stopped. Returns it once, when it has just succeeded."""
    job = jobs.find(name)
    if job is None:
        return None
    if not job.ended.is_set():
        _show(name, job)
        return None
    jobs.forget(name)
    if job.failure:
        text.notice("serious", job.failure)
    elif not job.succeeded:
        text.notice("info", "Cancelled. Nothing was changed.")
    return job if job.succeeded else None


@st.fragment(run_every=POLL_SECONDS)
def _show(name: str, job: Job) -> None:
    if job.ended.is_set():
        st.rerun()
    doing = "Stopping" if job.cancel.is_set() else text.literal(job.message)
    st.progress(job.share, f"{doing}… {time.monotonic() - job.started:.0f} s")
    st.button("Cancel", key=f"cancel {name}", on_click=job.cancel.set)
