"""What the subcommands share: their common flags, their output and their progress line."""

import argparse
import re
import sys
import time
from pathlib import Path
from typing import Any

Commands = Any  # argparse gives its subparser collection no public type

QUIET_SECONDS = 3.0  # short work shows no progress
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_table(command: argparse.ArgumentParser, meaning: str) -> None:
    command.add_argument("file", type=Path, help=meaning)
    command.add_argument("--sheet", help="the sheet of a workbook")


def add_output(command: argparse.ArgumentParser, meaning: str, required: bool = False) -> None:
    command.add_argument("--out", type=Path, required=required, help=meaning)
    command.add_argument("--overwrite", action="store_true", help="replace files that exist")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def emit(data: bytes, out: Path | None = None, overwrite: bool = False) -> None:
    """To the file `out`, or else to standard output, in UTF-8 whatever the locale."""
    from otr_core.rules.file import write

    if out is None:
        sys.stdout.buffer.write(data)
    else:
        write(out, data, overwrite)


def say(text: str) -> None:
    """Print text that may hold the user's labels, which must not steer the terminal."""
    emit(CONTROL_CHARACTERS.sub("?", text + "\n").encode())


class ProgressLine:
    """Shows long work on standard error: in place on a terminal, else at each tenth."""

    def __init__(self) -> None:
        self.started, self.shown = time.monotonic(), -1

    def __call__(self, done: float, message: str) -> None:
        terminal = sys.stderr.isatty()
        step = int(done * (100 if terminal else 10))
        if step > self.shown and time.monotonic() - self.started > QUIET_SECONDS:
            self.shown, end = step, "\r" if terminal and done < 1 else "\n"
            print(f"{done:4.0%} {message:<50}", end=end, file=sys.stderr, flush=True)
