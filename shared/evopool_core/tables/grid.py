"""A file's cells under its header, before anything is known of what they hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evopool_core.tables.spelling import Mark

Cells: TypeAlias = Any  # an Arrow column of text or of numbers, with null for a gap


@dataclass
class Grid:
    header: list[str] | None
    columns: list[Cells]
    locate: Callable[[Sequence[int]], list[str]]  # words for where rows are, such as "line 7"
    usual_mark: Mark  # the decimal mark that is the custom in this kind of file
    notes: list[str]


# Arrow imports pandas, if it is installed, to convert any Python or NumPy value. That would be
# a fifth of a small fit's time, so this package hands it none, and reads its buffers directly.
def to_numpy(cells: Cells, dtype: type[np.generic], gap: float) -> NDArray[Any]:
    values, start = np.empty(len(cells), dtype), 0
    for chunk in cells.chunks:
        part = values[start : start + len(chunk)]
        start += len(chunk)
        if len(chunk):
            part[:] = np.frombuffer(
                chunk.buffers()[1], dtype, len(part), chunk.offset * part.itemsize
            )
        if chunk.null_count:
            part[np.from_dlpack(chunk.is_null().cast(pa.uint8())).view(np.bool_)] = gap
    return values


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


def is_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type))
