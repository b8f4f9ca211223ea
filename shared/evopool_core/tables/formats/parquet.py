"""Gets a Parquet file's cells.

The format can store a long text once for any number of rows, so texts are measured before they
are spelt out.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from evopool_core.errors import InputError
from evopool_core.tables.grid import Cells, Grid, from_numpy
from evopool_core.tables.reading import Rules
from evopool_core.tables.table import (
    MAX_FILE_BYTES,
    UNPACKS_TOO_LARGE,
    Content,
    check_shape,
    quoted,
)


def read_parquet(content: Content, rules: Rules) -> Grid:
    try:
        schema, found = _flat_columns(content)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"the Parquet file is damaged: {error}") from None
    converted = [(name, _numbers_or_text(cells)) for name, cells in found]
    usable = [(name, cells) for name, cells in converted if cells is not None]
    header = [name for name, _ in usable]
    other = [name for name in schema.names if name not in header]
    if rules.parquet_index_first:
        # Without sound notes from pandas, the columns stay as they are stored.
        with suppress(LookupError, TypeError, ValueError, ArithmeticError):
            usable = _index_first(usable, schema.pandas_metadata)
    return Grid(
        header=[name for name, _ in usable],
        columns=[cells for _, cells in usable],
        locate=lambda rows: [f"row {row + 1:,}" for row in rows],
        usual_mark=".",
        notes=[f"Left out {quoted(other)}: neither numbers nor text."] if other else [],
    )


def _index_first(columns: list[tuple[str, Cells]], about: Any) -> list[tuple[str, Cells]]:
    """pandas stores an index after the columns, and one that is a range only as its bounds."""
    unnamed = {column["field_name"] for column in about["columns"] if column["name"] is None}
    stored, rows, index = dict(columns), len(columns[0][1]), []
    for level in about["index_columns"]:
        if isinstance(level, str):
            index.append(("" if level in unnamed else level, stored[level]))
        elif level["name"] and len(range(level["start"], level["stop"], level["step"])) == rows:
            values = np.arange(rows, dtype=np.float64) * level["step"] + level["start"]
            index.append((str(level["name"]), pa.chunked_array([from_numpy(values)])))
    return index + [column for column in columns if column[0] not in about["index_columns"]]


def _flat_columns(content: Content) -> tuple[Any, list[tuple[str, Cells]]]:
    """Give the schema of all columns, and the cells of those that are not nested."""
    file = ParquetFile(pa.BufferReader(content))
    facts = file.metadata
    check_shape(facts.num_rows, facts.num_columns)
    groups = [facts.row_group(number) for number in range(facts.num_row_groups)]
    flat = {
        place: leaf
        for place, leaf in enumerate(facts.schema)
        if leaf.path == leaf.name and not leaf.max_repetition_level
    }
    text_bytes = facts.num_rows * sum(max(leaf.length, 0) for leaf in flat.values())
    if text_bytes + sum(group.total_byte_size for group in groups) > 2 * MAX_FILE_BYTES:
        raise InputError(UNPACKS_TOO_LARGE)
    stepped = {place for place, leaf in flat.items() if _expands_at_once(place, leaf, groups)}
    reader = ParquetFile(
        pa.BufferReader(content),
        metadata=facts,
        read_dictionary=[place for place in flat if place not in stepped],
        page_checksum_verification=True,
    ).reader
    columns = []
    for place, leaf in flat.items():
        pieces = []
        for piece in _pieces(reader, place, groups, in_steps=place in stepped):
            piece.validate(full=True)
            pieces.append(piece)
            text_bytes += _text_bytes(piece)
            if text_bytes > MAX_FILE_BYTES:
                raise InputError(UNPACKS_TOO_LARGE)
        columns.append((leaf.name, pa.chunked_array(pieces, None if pieces else pa.string())))
    return file.schema_arrow, columns


def _expands_at_once(place: int, leaf: Any, groups: list[Any]) -> bool:
    """Arrow keeps only plain texts as a dictionary, and none that share their beginnings."""
    is_plain = leaf.logical_type.type in ("STRING", "NONE") and not any(
        "DELTA_" in str(group.column(place).encodings) for group in groups
    )
    return leaf.physical_type == "BYTE_ARRAY" and not is_plain


def _pieces(reader: Any, place: int, groups: list[Any], *, in_steps: bool) -> Iterator[Any]:
    if not in_steps:
        yield from reader.read_all([place]).column(0).chunks
        return
    for number, group in enumerate(groups):
        longest_possible = max(group.column(place).total_uncompressed_size, 1)
        rows = max(MAX_FILE_BYTES // longest_possible, 1)
        yield from (batch.column(0) for batch in reader.iter_batches(rows, [number], [place]))


def _text_bytes(piece: Any) -> int:
    if pa.types.is_dictionary(piece.type):
        return int(pc.sum(pc.binary_length(piece.dictionary).take(piece.indices)).as_py() or 0)
    return 0 if pa.types.is_primitive(piece.type) else int(piece.nbytes)


def _numbers_or_text(cells: Cells) -> Cells | None:
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.cast(pa.float64(), safe=False)
    try:
        return cells.cast(pa.string())
    except pa.ArrowException:
        return None
