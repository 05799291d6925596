"""Formats that know their own types: Parquet, SPSS, Stata and SAS."""

import io

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from otr_core.basics import limits
from otr_core.columns.cells import cell_text
from otr_core.columns.origin import HAND_BUILT, Origin
from otr_core.tables.layout import Grid


def _grid(names: list[str], columns: list[pa.ChunkedArray], origin: Origin = HAND_BUILT) -> Grid:
    rows = np.arange(len(columns[0]) if columns else 0)
    return Grid(names, [_simplified(column) for column in columns], rows, origin, padded=False)


def _simplified(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Leave numbers and moments as they are, and make text of what a float would blur."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if pa.types.is_floating(kind) or pa.types.is_nested(kind) or pa.types.is_temporal(kind):
        return column
    if pa.types.is_integer(kind) and not column.null_count:
        return column
    if pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_integer(kind):
        return column.cast(pa.string())
    cells = [None if cell is None else cell_text(cell) for cell in column.to_pylist()]
    return pa.chunked_array([pa.array(cells, pa.string())])


def read_parquet(data: bytes) -> Grid:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(about.num_rows, about.num_columns)
    limits.check_bytes(
        sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    )
    # A long text that repeats is stored once, so measure it before it is spelled out.
    names = about.schema.to_arrow_schema().names
    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=names).read()
    limits.check_bytes(
        sum(_spelled_out(part) for column in table.columns for part in column.chunks)
    )
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    return _grid([names[at] for at in kept], [table.column(at) for at in kept])


def _spelled_out(part: pa.Array) -> int:
    if not pa.types.is_dictionary(part.type) or pa.types.is_primitive(part.type.value_type):
        return 0
    return pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0


def read_statistical(data: bytes, extension: str) -> Grid:
    """In a process of its own, because a damaged file can crash the library, and so the server."""
    from joblib.externals.loky import ProcessPoolExecutor

    with ProcessPoolExecutor(max_workers=1) as worker:
        grid: Grid = worker.submit(_read_statistical, data, extension).result()
    return grid


def _read_statistical(data: bytes, extension: str) -> Grid:
    """Declared missing codes become blanks, and value labels take the place of their codes."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{extension}")
    _, about = read(io.BytesIO(data), metadataonly=True)
    rows = about.number_rows or 0  # some files do not say
    limits.check_shape(rows, about.number_columns)
    limits.check_bytes(rows * sum(about.variable_storage_width.values()))
    most = min(limits.MAX_ROWS, limits.MAX_CELLS // max(about.number_columns, 1))
    table, about = read(io.BytesIO(data), row_limit=0 if rows else most + 1)
    limits.check_shape(*table.shape)
    value_labels = {}
    for name, given in about.variable_value_labels.items():
        labels = {code: str(label).strip() for code, label in given.items()}
        value_labels[name] = {cell_text(code): label for code, label in labels.items()}
        if table[name].dropna().isin(list(labels)).all():
            table[name] = table[name].map(labels).astype("str")
    columns = [pa.chunked_array(pa.array(column)) for _, column in table.items()]
    return _grid([str(name) for name in table.columns], columns, Origin(value_labels=value_labels))
