"""Parquet files."""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from otr_core.basics import limits
from otr_core.tables.layout import Grid, typed_grid

FEW_ROWS = 1024


def read_parquet(data: bytes) -> Grid:
    about = pyarrow.parquet.read_metadata(pa.BufferReader(data))
    limits.check_shape(about.num_rows, about.num_columns)
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    limits.check_bytes(sum(group.total_byte_size for group in groups))
    # A long text that repeats is stored once, so measure it before it is spelled out. That cannot
    # be done for text stored as differences, or inside lists, which is read a little at a time.
    as_differences = {
        part.path_in_schema
        for group in groups
        for part in map(group.column, range(group.num_columns))
        if any(encoding.endswith("BYTE_ARRAY") for encoding in part.encodings)
    }
    plain = [
        field.name
        for field in about.schema.to_arrow_schema()
        if not pa.types.is_nested(field.type) and field.name not in as_differences
    ]
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data), read_dictionary=plain)
    batches, size = [], 0
    for batch in file.iter_batches(
        limits.MAX_ROWS if len(plain) == about.num_columns else FEW_ROWS
    ):
        limits.check_bytes(size := size + sum(map(_spelled_out, batch.columns)))
        batches.append(batch)
    table = pa.Table.from_batches(batches, file.schema_arrow)
    names = table.column_names
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    return typed_grid([names[at] for at in kept], [table.column(at) for at in kept])


def _spelled_out(part: pa.Array) -> int:
    """The bytes that a column's text and lists take."""
    if not pa.types.is_dictionary(part.type):
        return 0 if pa.types.is_primitive(part.type) else part.nbytes
    if pa.types.is_primitive(part.type.value_type):
        return 0
    return pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0
