"""The estimator's arrays and data frames, as the tables that files also become."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InputError
from evopool_core.formula.expression import Expression, columns_used
from evopool_core.regression.model.prediction import evaluate_columns
from evopool_core.tables.table import DateColumn, NumberColumn, TableColumn, TextColumn

PIECE_ROWS = 2**15
MOST_THREADS = 4  # more would only queue for the interpreter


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


def evaluate_checked(
    expression: Expression, X: NDArray[np.float64], names: Sequence[str], jobs: int
) -> tuple[NDArray[np.float64], int]:
    """Give the values, and how many of them are NaN because the formula is undefined.

    A long array is checked and evaluated piece by piece, while each is in the cache, on threads.
    """
    values, used = np.empty(len(X)), columns_used(expression)

    @np.errstate(all="ignore")
    def fill(starts: range) -> int:
        undefined = 0
        for start in starts:
            inputs, outputs = X[start : start + PIECE_ROWS], values[start : start + PIECE_ROWS]
            require_finite(inputs, names, start)
            outputs[:] = evaluate_columns(expression, {i: inputs[:, i] for i in used})
            if not math.isfinite(outputs.sum()):
                outputs[np.isinf(outputs)] = np.nan
                undefined += int(np.count_nonzero(np.isnan(outputs)))
        return undefined

    starts = range(0, len(X), PIECE_ROWS)
    share = math.ceil(len(starts) / min(jobs, MOST_THREADS))
    if share == len(starts):
        return values, fill(starts)
    with ThreadPoolExecutor() as threads:
        shares = [starts[first : first + share] for first in range(0, len(starts), share)]
        return values, sum(threads.map(fill, shares))


def _column(name: str, cells: Any) -> TableColumn:
    if cells.dtype.is_temporal():
        return DateColumn(name, None)
    if not _is_text(cells.dtype):
        values = np.asarray(cells.cast(nw.Float64).to_numpy(), np.float64)
        return array_columns(values[:, None], [name])[0]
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
