"""Sends joblib's tasks to a Dask cluster. The user's data goes with them."""

from collections.abc import Iterator
from contextlib import contextmanager

import joblib

from otr_core.basics.errors import InputError

CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            'A scheduler needs the `cluster` extra: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at “{address}”: {error}") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
