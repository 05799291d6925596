"""Small files that expand past a limit are refused in a process with capped memory and CPU time."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from otr_core.basics import limits
from otr_core.tables.reading import read_table

CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
import otr_core
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        (otr_core.load_rule if path.suffix == ".otr" else otr_core.read_table)(path)
    except otr_core.InputError as error:
        print(path.name, error, sep=": ")
"""


def workbook(cells):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for row, column, text in cells:
            sheet.write_string(row, column, text)
    return output.getvalue()


def padded_workbook():
    output = io.BytesIO(workbook([(0, 0, "a")]))
    with zipfile.ZipFile(output, "a") as archive:
        archive.writestr("xl/padding.xml", b"")
        archive.getinfo("xl/padding.xml").file_size = limits.MAX_BYTES + 1
    return output.getvalue()


def parquet(column):
    output = io.BytesIO()
    pyarrow.parquet.write_table(pa.table({"a": column}), output, store_schema=False)
    return output.getvalue()


def gzipped(block, times):
    return gzip.compress(b"a,b\n") + gzip.compress(block) * times


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_expanding_files_are_refused_under_a_cap(tmp_path):
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    files = {
        "bytes.csv.gz": gzipped((b"1," + b"2" * 9997 + b"\n") * 1000, 1000),
        "rows.csv.gz": gzipped(b"1,2\n" * 1_000_000, 1000),
        "line.csv.gz": gzipped(b"1" * 10_000_000, 150),
        "rows.csv": b"a\n" + b"1\n" * (limits.MAX_ROWS + 1),
        "columns.csv": b",".join(b"c%d" % at for at in range(100_000)) + b"\n",
        "cells.csv": b",".join(b"c%d" % at for at in range(4000)) + b"\n" * 4_000_000,
        "far cell.xlsx": workbook([(0, 0, "a"), (1_000_000, 200, "b")]),
        "repeated.xlsx": workbook(
            (row, 0, text) for text in ["x" * 32_000] for row in range(70_000)
        ),
        "padded.xlsx": padded_workbook(),
        "rows.parquet": parquet(pa.nulls(limits.MAX_ROWS + 1, pa.int8())),
        "repeated.parquet": parquet(repeated),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    for name in ("sparse.csv", "sparse.otr"):
        with (tmp_path / name).open("wb") as stream:
            stream.truncate(limits.MAX_BYTES + 1)
    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    messages = dict(line.split(": ", 1) for line in run.stdout.splitlines())
    assert "larger than a rule file can be" in messages.pop("sparse.otr")
    assert {name for name in messages if "limit of" in messages[name]} == {*files, "sparse.csv"}


def test_a_million_rows_and_a_thousand_columns_are_within_the_limits():
    assert read_table(b"a,b\n" + b"1,x\n" * 1_000_000).shape == (1_000_000, 2)
    header = b",".join(b"c%d" % at for at in range(1000))
    assert read_table(header + (b"\n1" + b",2" * 999) * 3).shape == (3, 1000)
