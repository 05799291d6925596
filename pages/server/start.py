"""What the server does as it starts, whether through `otr` or through `streamlit run`."""

import asyncio
import gc
import os
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from otr_core import hosting
from pages.server import guard, resuming, warm_up


@asynccontextmanager
async def lifespan(_: st.App) -> AsyncIterator[None]:
    guard.keep_uploads_off_disk()
    guard.keep_cells_out_of_logs()
    if not hosting.desk_only():
        warm_up.schedule()
    sweeper = asyncio.create_task(_forget_departed_visitors())
    _announce()
    yield
    sweeper.cancel()


def _announce() -> None:
    """In place of Streamlit's own welcome, which can look up this machine's public address."""
    print(f"OTR Advisor is at {guard.own_address()}  (Ctrl+C stops it)", flush=True)
    if hosting.is_loopback(guard.own_host()) and not os.environ.get(hosting.NO_BROWSER):
        # Some browsers return only once they are closed.
        threading.Thread(target=webbrowser.open, args=[guard.own_address()], daemon=True).start()


async def _forget_departed_visitors() -> None:
    """A table caught in a reference cycle would otherwise stay in an idle server's memory."""
    while True:
        for _ in range(60):
            await asyncio.sleep(1)  # often, to tell which of a browser's tabs was left last
            resuming.VISITORS.close_abandoned()
        gc.collect()
