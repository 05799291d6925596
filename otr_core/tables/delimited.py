"""CSV and TSV files. Every cell is read as text, so that no library guesses at its meaning."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from otr_core.basics import limits
from otr_core.basics.errors import InputError
from otr_core.columns.cells import flags, quoted
from otr_core.columns.tidy import conventions
from otr_core.tables.layout import (
    EMPTY,
    NOTE,
    NOTE_ROWS,
    TOP_ROWS,
    Grid,
    find_header,
    is_note,
    stripped,
)

DELIMITERS = ",;\t|"
SAMPLE_CHARACTERS = 8_000
DECLARED = re.compile(r'"?sep=([,;\t|: ])"?[,;\t]*(?:\r\n?|\n)', re.I)


def read_delimited(data: bytes) -> Grid:
    text = _decoded(data)
    declared = DECLARED.match(text)  # Excel obeys this line, and does not count it as a row
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared else _delimiter(text)

    top = list(_top_rows(text[: limits.MAX_LINE_BYTES], delimiter))
    at = find_header([cells for _, _, cells in top])
    header_row, start, names = top[at]
    widths = Counter(len(cells) for _, _, cells in top[at + 1 :] if _fits(cells, names))
    width = widths.most_common(1)[0][0] if widths else len(names)

    lines = max(text.count("\n", start), text.count("\r", start))
    limits.check_shape(lines, max(width - 1, 1) if not names[-1] else width)
    body = text[start:].encode()
    del text
    columns, rows = _parse(body, delimiter, width, header_row + 1, names)
    if len(rows) < lines:
        _refuse_swallowed_rows(columns, rows, delimiter)
    return Grid((names + [""] * width)[:width], columns, rows, conventions(columns, delimiter))


def _decoded(data: bytes) -> str:
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data), prefer_superset=True)["encoding"]
    if encoding is None:
        raise InputError(
            "The file is not a table in a known format. Save it as CSV, Excel (.xlsx), Parquet, "
            "SPSS, Stata or SAS."
        )
    return data.decode(encoding)


def _delimiter(text: str) -> str:
    import clevercsv

    lines = text[: limits.MAX_LINE_BYTES].strip("\r\n").splitlines()[:TOP_ROWS]
    ends = np.cumsum([len(line) for line in lines])
    sample = "\n".join(lines[: max(int(np.searchsorted(ends, SAMPLE_CHARACTERS)), 5)])
    if not sample.strip():
        raise InputError(EMPTY)
    dialect = clevercsv.Detector().detect(sample[: 20 * SAMPLE_CHARACTERS], delimiters=DELIMITERS)
    if dialect is None:
        raise InputError(
            "It is unclear what separates the columns. Add a first line that says so: "
            '"sep=," or "sep=;".'
        )
    return dialect.delimiter or ","


def _top_rows(text: str, delimiter: str) -> Iterator[tuple[int, int, list[str]]]:
    """The first rows that hold anything: each one's number from 0, its end in `text`, its cells."""
    stream = io.StringIO(text, newline="")
    found, number = 0, -1
    try:
        for number, cells in enumerate(csv.reader(stream, delimiter=delimiter)):
            limits.check_shape(0, len(cells) - 1)
            if any(cells := stripped(cells)):
                yield number, stream.tell(), cells
                if (found := found + 1) == TOP_ROWS:
                    return
    except csv.Error:
        raise InputError(
            f"Row {number + 2} has a cell of more than {csv.field_size_limit():,} characters. "
            "Look for a quotation mark that is never closed."
        ) from None


def _fits(cells: list[str], names: list[str]) -> bool:
    """Whether a row has the header's length, give or take trailing delimiters."""
    return not any(cells[len(names) :]) and not any(names[len(cells) :])


def _parse(
    body: bytes, delimiter: str, width: int, first_row: int, names: list[str]
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The rows of the usual width, and where each stands in the file."""
    odd: dict[int, str] = {}
    empty: list[int] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(delimiter + ' \t"'):
            odd[row.number - 1] = row.text
        else:
            empty.append(row.number - 1)
        return "skip" if len(odd) <= NOTE_ROWS else "error"

    keys = [str(at) for at in range(width)]
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(body or b"\n"),
            # Rows are numbered only when they are read in one thread.
            pyarrow.csv.ReadOptions(
                column_names=keys, use_threads=False, block_size=limits.MAX_LINE_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=b'"' in body,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(keys, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        ).columns
    except pa.ArrowInvalid:
        if not odd:
            raise InputError(limits.LONG_LINE) from None
        raise _ragged(*next(iter(odd.items())), first_row, delimiter, names) from None

    aside = [*odd, *empty]
    rows = np.delete(np.arange(len(columns[0]) + len(aside)), aside)
    if odd:
        filled = np.any([flags(column.is_valid()) for column in columns], axis=0)
        last = rows[filled].max(initial=-1)
        for at, line in odd.items():
            remark = NOTE.match(line.lstrip('"')) or is_note(_cells(line, delimiter), True)
            if at < last or not remark:
                raise _ragged(at, line, first_row, delimiter, names)
    return columns, rows + first_row


def _cells(line: str, delimiter: str) -> list[str]:
    shortened = io.StringIO(line[: csv.field_size_limit()], newline="")
    return stripped(next(csv.reader(shortened, delimiter=delimiter)))


def _ragged(at: int, line: str, first_row: int, delimiter: str, names: list[str]) -> InputError:
    return InputError(
        f"Row {first_row + at + 1} has {len(_cells(line, delimiter))} cells, but the header has "
        f"{len(names)} columns: {quoted(line)}. Look for a missing or extra separator or "
        "quotation mark there, and delete totals and remarks."
    )


def _refuse_swallowed_rows(
    columns: list[pa.ChunkedArray], rows: np.ndarray, delimiter: str
) -> None:
    """A stray quotation mark turns the rows that follow it into one cell."""
    for column in columns:
        broken = np.flatnonzero(flags(pc.match_substring_regex(column, "[\r\n]")))
        cells = column.take(broken)
        breaks = np.maximum(*(np.array(pc.count_substring(cells, end)) for end in "\r\n"))
        separators = np.array(pc.count_substring(cells, delimiter))
        swallowed = separators >= np.maximum(breaks - 1, 1) * (len(columns) - 1)
        if swallowed.any():
            raise InputError(
                f"Row {rows[broken[swallowed.argmax()]] + 1} has a quotation mark that is not "
                "closed, so the rows below it run into one cell. Remove or close it."
            )
