"""From a file, in any format that users bring, to a DataFrame."""

import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from otr_core.basics import limits
from otr_core.basics.errors import InputError
from otr_core.columns.cells import quoted
from otr_core.columns.table import Table
from otr_core.tables.datasets import read_statistical
from otr_core.tables.delimited import count_lines, read_delimited
from otr_core.tables.layout import Grid, to_table

Source = str | os.PathLike[str] | bytes | BinaryIO

# Files are told apart by how they begin, because their names are often wrong.
SIGNATURES = {
    b"PK\x03\x04": "xlsx",
    b"\xd0\xcf\x11\xe0": "xls",
    b"PAR1\x15": "parquet",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
    **{bytes([release, order, 1, 0]): "dta" for release in range(104, 116) for order in (1, 2)},
    bytes(12) + b"\xc2\xea\x81\x60": "sas7bdat",
    b"HEADER RECORD*******LIB": "xport",
}


def read_table(
    source: Source,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
) -> pd.DataFrame:
    """Read a path, bytes or an open binary file; nothing is written to disk.

    Plainly numeric columns come back as numbers and blanks as missing. Anything doubtful stays
    text, and is reported only if the column is used. `name` is for messages. `sheet` picks a
    workbook's sheet and `header_row` the row with the names, from 1; both are found by default.
    """
    return read_file(source, name=name, sheet=sheet, header_row=header_row).frame


def read_file(
    source: Source,
    *,
    name: str | None = None,
    sheet: str | None = None,
    header_row: int | None = None,
) -> Table:
    """As `read_table`, and keeps the cells as typed, to write them back."""
    if header_row is not None and not (isinstance(header_row, Integral) and header_row >= 1):
        raise InputError("The header row must be a whole number: the file's first row is 1.")
    with _reading(source, name):
        data = _contents(source)
        kind = _format(data)
        if sheet is not None and kind != "xlsx":
            raise InputError(f"The file is not a workbook, so it has no sheet {quoted(sheet)}.")
        if header_row is not None and not has_header_row(data):
            raise InputError("The file names its own columns, so it has no header row to choose.")
        grid = None if kind == "text" else _read_binary(data, kind, sheet, header_row)
    return to_table(grid or read_delimited(data, header_row))


def sheet_names(source: Source, *, name: str | None = None) -> list[str]:
    """A workbook's sheets, the hidden ones last. Other formats have none."""
    with _reading(source, name):
        data = _contents(source)
        if _format(data) != "xlsx":
            return []
        from otr_core.tables.workbooks import list_sheets

        return list_sheets(data)


def has_header_row(data: bytes) -> bool:
    """Text files and workbooks have one; the other formats name their columns themselves."""
    return _format(data) in ("text", "xlsx", "xls")


@contextmanager
def _reading(source: Source, name: str | None) -> Iterator[None]:
    """Each format's library fails in ways of its own, in words that may quote private cells."""
    name = name or (Path(source).name if isinstance(source, str | os.PathLike) else None)
    file = f"The file {quoted(name)}" if name else "The file"
    try:
        yield
    except (InputError, ImportError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except FileNotFoundError:
        raise InputError(f"{file} does not exist.") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"{file} cannot be opened: {error.strerror}.") from None
    except BaseException:  # a panic in a Rust library is no Exception
        raise InputError(
            f"{file} is damaged or cut short, and cannot be read. Export it again."
        ) from None


def _contents(source: Source) -> bytes:
    if isinstance(source, str | os.PathLike):
        limits.check_bytes(Path(source).stat().st_size)
        data = Path(source).read_bytes()
    else:
        data = source.read() if hasattr(source, "read") else source
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InputError("Give a table's path, its bytes, or a file opened in binary mode.")
    limits.check_bytes(len(data))
    data = bytes(data)
    return _unzipped(data) if data.startswith(b"\x1f\x8b") else data


def _unzipped(data: bytes) -> bytes:
    """Measure first and keep nothing, so that a small file cannot fill the memory."""
    size = lines = 0
    with gzip.open(io.BytesIO(data)) as stream:
        while chunk := stream.read(limits.MAX_LINE_BYTES):
            ends = count_lines(chunk)
            if not ends and len(chunk) == limits.MAX_LINE_BYTES:
                raise InputError(limits.LONG_LINE)
            size, lines = size + len(chunk), lines + ends
            limits.check_bytes(size)
            limits.check_shape(lines - 1, 1)
    return gzip.decompress(data)


def _format(data: bytes) -> str:
    return next((kind for start, kind in SIGNATURES.items() if data.startswith(start)), "text")


def _read_binary(data: bytes, kind: str, sheet: str | None, header_row: int | None) -> Grid:
    """Each format's library is imported only when it is needed, to keep the start quick."""
    if kind == "xls":
        raise InputError(
            "The workbook has a password, or is in the old .xls format. "
            "Save it as .xlsx without a password, or as CSV."
        )
    if kind == "xlsx":
        from otr_core.tables.workbooks import read_workbook

        return read_workbook(data, sheet, header_row)
    if kind == "parquet":
        from otr_core.tables.parquet import read_parquet

        return read_parquet(data)
    return read_statistical(data, kind)
