"""What the subcommands share: their common flags, their output and their progress line."""

import argparse
import errno
import os
import re
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from otr_core.basics import saving
from otr_core.basics.errors import InputError
from otr_core.basics.steps import table_name

if TYPE_CHECKING:
    from otr_core.columns import Table

Commands = Any  # argparse gives its subparser collection no public type

COLUMN_LISTS = ("treatment", "covariates", "rule_covariates", "subgroups", "group")
QUIET_SECONDS = 3.0  # short work shows no progress
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Source(NamedTuple):
    name: str
    path: Path
    sheet: str | None


def add_table(command: argparse.ArgumentParser, meaning: str) -> None:
    several = "; for steps, several files, each as FILE or NAME=FILE"
    command.add_argument("files", type=source, nargs="+", metavar="file", help=meaning + several)
    add_layout(command)


def add_layout(command: argparse.ArgumentParser) -> None:
    command.add_argument("--sheet", help="the sheet of a workbook")
    command.add_argument(
        "--header-row", type=int, metavar="N", help="the row with the columns' names, from 1"
    )


def source(text: str) -> Source:
    """FILE or NAME=FILE, either with #SHEET. A file that exists is taken as it is written."""
    name, sheet = "", None
    if "=" in text and not (_is_there(text) or _is_there(text.rpartition("#")[0])):
        name, text = text.split("=", 1)
    if not _is_there(text) and _is_there(text.rpartition("#")[0]):
        text, sheet = text.rsplit("#", 1)
    return Source(name or sheet or table_name(text), Path(text), sheet)


def _is_there(path: str) -> bool:
    return bool(path) and os.access(path, os.F_OK)


def paths(given: argparse.Namespace) -> list[Path]:
    return [own.path for own in given.files]


def read(given: argparse.Namespace) -> dict[str, "Table"]:
    """The command's tables. Flags that list columns then get back the commas in their names."""
    import pandas as pd

    from otr_core.columns.names import rejoined
    from otr_core.tables.reading import read_file

    if len(given.files) > 1 and (given.sheet or given.header_row):
        raise InputError(
            "--sheet and --header-row are for one file. With several, write FILE#SHEET."
        )
    tables = {}
    for name, path, sheet in given.files:
        if name in tables:
            raise InputError(f"Two files would both be the table “{name}”. Name each: NAME=FILE.")
        tables[name] = read_file(path, sheet=sheet or given.sheet, header_row=given.header_row)
    columns = pd.Index([name for table in tables.values() for name in table.frame.columns])
    for flag in COLUMN_LISTS:
        if isinstance(parts := getattr(given, flag, None), list):
            setattr(given, flag, rejoined(parts, columns))
    return tables


def add_output(command: argparse.ArgumentParser, meaning: str, required: bool = False) -> None:
    command.add_argument("--out", type=Path, required=required, help=meaning)
    command.add_argument("--overwrite", action="store_true", help="replace files that exist")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def emit(data: bytes, out: Path | None = None, overwrite: bool = False) -> None:
    """To the file `out`, or else to standard output, in UTF-8 whatever the locale."""
    if out is not None:
        saving.write(out, data, overwrite)
        return
    rest = memoryview(data)
    try:
        while rest:  # without a buffer, a write may take only a part
            if not (taken := sys.stdout.buffer.write(rest)):
                raise BlockingIOError(errno.EAGAIN, "it takes no more")
            rest = rest[taken:]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python would otherwise try what is left again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(f"The output is cut short: {error.strerror}.") from None


def say(text: str) -> None:
    """Print text that may hold the user's labels, which must not steer the terminal."""
    emit(CONTROL_CHARACTERS.sub("?", text + "\n").encode())


def remark(text: str) -> None:
    """As `say`, on standard error."""
    print(CONTROL_CHARACTERS.sub("?", text), file=sys.stderr)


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
