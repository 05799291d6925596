"""Loads the fitting libraries, and compiles their kernels, while the user chooses a table."""

import threading
from importlib import import_module

import streamlit as st

from otr_core.tables.examples import EXAMPLES

WARM_UP_ROWS = 300
PATIENCE_SECONDS = 5  # for a first visitor, whose page should not compete with this work

_wanted, _loaded = threading.Event(), threading.Event()


def _work() -> None:
    _wanted.wait(PATIENCE_SECONDS)
    try:
        import_module("pages.session.fitting")
    finally:
        _loaded.set()
    # A small fit calls the default method's kernels as any larger one will.
    example = EXAMPLES["student_programs"]
    spec = example.spec.changed(method="auto", treatment="tutoring", evaluate=False)
    import_module("otr_core.analysis.fitting").run(example.table().head(WARM_UP_ROWS), spec)
    import_module("otr_core.engines.exact").warm_up()


_thread = threading.Thread(target=_work, name="warm-up", daemon=True)


def schedule() -> None:
    _thread.start()


def begin_now() -> None:
    _wanted.set()


def wait_for_libraries() -> None:
    """Two threads that import one library at once can each see it half loaded."""
    if _thread.is_alive() and not _loaded.is_set():
        begin_now()
        with st.spinner("Starting up…"):
            _loaded.wait()
