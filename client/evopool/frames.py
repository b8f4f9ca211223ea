"""The estimator's arrays and data frames, as the tables that files also become."""

import math
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.tables.table import DateColumn, NumberColumn, TableColumn, TextColumn


def has_text_or_dates(X: object) -> bool:
    if not nw.dependencies.is_into_dataframe(X):
        return False
    types = nw.from_native(X, eager_only=True).schema.dtypes()
    return any(_is_text(kind) or kind.is_temporal() for kind in types)


def frame_columns(X: Any, names: Sequence[str]) -> list[TableColumn]:
    """Plain numbers are taken all at once: a frame takes 0.1 ms to hand out one column."""
    frame = nw.from_native(X, eager_only=True)
    types = frame.schema.dtypes()
    plain = [place for place, kind in enumerate(types) if kind.is_float() or kind.is_integer()]
    numbers = np.asarray(frame[:, plain].to_numpy(), np.float64) if plain else np.empty((0, 0))
    found = dict(zip(plain, array_columns(numbers, [names[i] for i in plain]), strict=True))
    return [found.get(place) or _column(name, frame[:, place]) for place, name in enumerate(names)]


def array_columns(X: NDArray[np.float64], names: Sequence[str]) -> list[TableColumn]:
    require_finite(X, names)
    return list(map(NumberColumn, names, X.T))


def require_finite(X: NDArray[np.float64], names: Sequence[str], first_row: int = 0) -> None:
    with np.errstate(all="ignore"):
        if math.isfinite(X.sum()):  # the quickest test, and only overflow misleads it
            return
    is_finite = np.isfinite(X)
    if not is_finite.all():
        row, column = divmod(int(is_finite.argmin()), X.shape[1])
        found = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise _gap_error(names[column], first_row + row, found)


def checked_inputs(
    X: NDArray[np.float64], names: Sequence[str], rows: slice, used: list[int]
) -> NDArray[np.float64]:
    piece = X[rows]
    require_finite(piece, names, rows.start)
    return np.array([piece[:, place] for place in used]).reshape(len(used), len(piece))


def _column(name: str, cells: Any) -> TableColumn:
    if cells.dtype.is_temporal():
        return DateColumn(name, None, lambda: _text_column(name, cells))
    if _is_text(cells.dtype):
        return _text_column(name, cells)
    values = np.asarray(cells.cast(nw.Float64).to_numpy(), np.float64)
    return array_columns(values[:, None], [name])[0]


def _text_column(name: str, cells: Any) -> TextColumn:
    if cells.null_count():
        raise _gap_error(name, int(cells.is_null().to_numpy().argmax()), "a missing value")
    import pyarrow as pa

    encoded = (
        pa.chunked_array(cells.cast(nw.String).to_arrow()).dictionary_encode().combine_chunks()
    )
    return TextColumn(name, tuple(encoded.dictionary.to_pylist()), encoded.indices.to_numpy())


def _is_text(kind: object) -> bool:
    return kind in (nw.String, nw.Categorical, nw.Enum)


def _gap_error(column: str, row: int, found: str) -> InputError:
    return InputError(
        f"column {column!r} holds {found} in row {row} (counted from 0): drop or fill in such rows"
    )
