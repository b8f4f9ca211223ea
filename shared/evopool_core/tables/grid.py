"""A file's cells under its header, before anything is known of what they hold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evopool_core.tables.spelling import Mark

Cells: TypeAlias = Any  # an Arrow column of text or of float64, with null or NaN for a gap


@dataclass
class Grid:
    header: list[str] | None
    columns: list[Cells]
    locate: Callable[[Sequence[int]], list[str]]  # words for where rows are, such as "line 7"
    usual_mark: Mark  # the decimal mark that is the custom in this kind of file
    notes: list[str]
    marks: set[Mark] = field(default_factory=set)  # proven by columns that are numbers by now
    separator: str | None = None  # of a text file
    units: dict[int, str] = field(default_factory=dict)  # stated under the header, by position
    uncalculated: dict[int, int] = field(default_factory=dict)  # formulas without a value, likewise
    sheets: tuple[str, ...] = ()  # of a workbook
    sheet: str | None = None  # the one of them that was read


# Arrow imports pandas, if it is installed, to convert any Python or NumPy value. That would be
# a fifth of a small fit's time, so this package hands it none, and reads its buffers directly.
def to_numpy(cells: Cells, dtype: type[np.generic], gap: float) -> NDArray[Any]:
    """The array may be a view that cannot be written to."""
    if len(cells) and cells.num_chunks == 1 and not cells.null_count:
        return _view(cells.chunk(0), dtype)
    values = np.empty(len(cells), dtype)
    _copy(cells, values, gap)
    return values


def joined(pieces: Iterable[list[Cells]], types: list[Any], most_rows: int) -> list[Cells]:
    """Join pieces of a table as they come, each column of numbers into one array."""
    # Memory that is never written to costs nothing.
    numbers = {i: np.empty(most_rows) for i, kind in enumerate(types) if kind == pa.float64()}
    chunks: list[list[Cells]] = [[] for _ in types]
    rows = 0
    for piece in pieces:
        for place, cells in enumerate(piece):
            if place in numbers:
                _copy(cells, numbers[place][rows:], np.nan)
            else:
                chunks[place] += cells.chunks
        rows += len(piece[0])
    for place, values in numbers.items():
        values.resize(rows, refcheck=False)
        chunks[place] = [from_numpy(values)]
    return list(map(pa.chunked_array, chunks, types))


def from_numpy(values: NDArray[np.float64]) -> Cells:
    return pa.Array.from_buffers(pa.float64(), len(values), [None, pa.py_buffer(values)])


def to_mask(truths: Cells) -> NDArray[np.bool_]:
    return to_numpy(truths.cast(pa.uint8()), np.uint8, 0).view(np.bool_)


def to_arrow(mask: NDArray[np.bool_]) -> Cells:
    bits = pa.py_buffer(np.packbits(mask, bitorder="little"))
    return pa.Array.from_buffers(pa.bool_(), len(mask), [None, bits])


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return to_mask(pc.match_substring_regex(cells, pattern))


def blanked(cells: Cells, mask: NDArray[np.bool_]) -> Cells:
    """Turn the masked cells into gaps."""
    if not mask.any():
        return cells
    return pc.if_else(to_arrow(mask), pa.nulls(1, cells.type)[0], cells)


def with_gaps(cells: Cells, is_gap: NDArray[np.bool_]) -> Cells:
    """Spread the cells over the places that are not masked."""
    rows = pa.py_buffer(np.cumsum(~is_gap, dtype=np.int64) - 1)
    is_filled = to_arrow(~is_gap).buffers()[1]
    return cells.take(pa.Array.from_buffers(pa.int64(), len(is_gap), [is_filled, rows]))


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))


def _view(chunk: Cells, dtype: Any) -> NDArray[Any]:
    offset = chunk.offset * np.dtype(dtype).itemsize
    return np.frombuffer(chunk.buffers()[1], dtype, len(chunk), offset)


def _copy(cells: Cells, into: NDArray[Any], gap: float) -> None:
    for chunk in filter(len, cells.chunks):
        part, into = into[: len(chunk)], into[len(chunk) :]
        part[:] = _view(chunk, part.dtype)
        if chunk.null_count:
            part[_view(chunk.is_null().cast(pa.uint8()), np.bool_)] = gap
