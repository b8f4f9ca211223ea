"""The estimator's arrays and data frames, as the tables that files also become."""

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
    series = nw.from_native(X, eager_only=True).iter_columns()
    return [_column(name, cells) for name, cells in zip(names, series, strict=True)]


def array_columns(X: NDArray[np.float64], names: Sequence[str]) -> list[TableColumn]:
    require_finite(X, names)
    return list(map(NumberColumn, names, X.T))


@np.errstate(all="ignore")
def require_finite(X: NDArray[np.float64], names: Sequence[str]) -> None:
    # One BLAS pass is several times faster than `isfinite`, and any NaN or infinity survives it.
    if X.flags.forc and np.isfinite(np.dot(flat := X.ravel("K"), flat)):
        return
    is_finite = np.isfinite(X)
    if not is_finite.all():
        row, column = np.unravel_index(is_finite.argmin(), X.shape)
        found = "NaN" if np.isnan(X[row, column]) else "infinity"
        raise _gap_error(names[int(column)], int(row), found)


def _column(name: str, cells: Any) -> TableColumn:
    if cells.dtype.is_temporal():
        return DateColumn(name, None)
    if not _is_text(cells.dtype):
        values = np.asarray(cells.cast(nw.Float64).to_numpy(), np.float64)
        return array_columns(values[:, None], [name])[0]
    if cells.null_count():
        raise _gap_error(name, int(cells.is_null().to_numpy().argmax()), "a missing value")
    levels: dict[object, int] = {}
    codes = np.array([levels.setdefault(text, len(levels)) for text in cells.to_list()], np.int32)
    return TextColumn(name, tuple(map(str, levels)), codes)


def _is_text(kind: object) -> bool:
    return kind in (nw.String, nw.Categorical, nw.Enum)


def _gap_error(column: str, row: int, found: str) -> InputError:
    return InputError(
        f"column {column!r} holds {found} in row {row} (counted from 0): drop or fill in such rows"
    )
