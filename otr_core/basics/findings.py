"""Warnings as data, so that the app, the command line and the report say the same."""

from typing import Literal

from msgspec import Struct

Severity = Literal["info", "warning", "serious"]


class Finding(Struct, frozen=True):
    """Something the user should know. A serious finding rules out a causal verdict."""

    code: str
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()
