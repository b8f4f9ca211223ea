"""Checks the estimator's `X` and `y` by scikit-learn's rules."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    column_or_1d,
    validate_data,
)

from evopool.frames import array_columns, frame_columns, has_text_or_dates, require_finite
from evopool_core.errors import InputError
from evopool_core.formula.names import made_distinct
from evopool_core.regression.data.dataset import (
    Dataset,
    TableOptions,
    make_dataset,
)
from evopool_core.regression.data.summary import DataSummary
from evopool_core.tables.reading import Rules
from evopool_core.tables.table import NumberColumn, Table, TextColumn

Values = NDArray[np.float64]

ROWS_IN_CACHE = 2048
_GAPS = ("nan", "<NA>", "NaT")
# NaN is looked for afterwards, so that the message can say where it is.
_AS_NUMBERS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": False}


def checked_dataset(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    rules: Rules,
    classes: TextColumn | None = None,
) -> Dataset:
    """Every column of `X` is an input, and every row is for training. `classes` stand for `y`."""
    is_mixed = has_text_or_dates(X)
    given = y
    y = classes.codes[:, None] if classes else _as_targets(y)
    X = validate_data(estimator, X, skip_check_array=is_mixed, ensure_min_samples=2, **_AS_NUMBERS)
    check_consistent_length(X, y)
    is_named = hasattr(estimator, "feature_names_in_")
    names = list(getattr(estimator, "feature_names_in_", (f"x{i}" for i in range(X.shape[1]))))
    if len(set(names)) < len(names):
        raise InputError("the columns of X must have distinct names")
    labels = _target_names(given, y.shape[1])
    distinct = made_distinct([*names, *labels, "sample_weight", "groups"])
    *targets, weighing, grouping = distinct[len(names) :]
    outputs = array_columns(np.asarray(y, np.float64), targets)
    weights = checked_weights(sample_weight, len(y))
    if is_weighted := bool((weights != 1).any()):
        outputs += array_columns(weights[:, None], [weighing])
    block = None if is_mixed else _by_columns(X)
    columns = (frame_columns(X, names) if block is None else array_columns(block, names)) + outputs
    if classes:
        columns[len(names)] = replace(classes, name=targets[0])
    if groups is not None:
        columns.append(_groups(grouping, groups, len(y)))
    options = TableOptions.checked(
        target=tuple(targets),
        classify=classes is not None,
        columns=tuple(names),
        weights=weighing if is_weighted else None,
        group=None if groups is None else grouping,
        categorical=_categorical(estimator.categorical, names),
        form=estimator.form,
        test_size=0,
    )
    table = Table(tuple(columns), len(y), has_header=is_named, is_file=False)
    return make_dataset(table, options, rules, block)


def _target_names(y: Any, count: int) -> list[str]:
    names: list[Any] = list(getattr(y, "columns", [None])) if count > 1 else [getattr(y, "name", 0)]
    if all(name and isinstance(name, str) for name in names):
        return names
    return [f"y{place}" for place in range(count)] if count > 1 else ["y"]


def _by_columns(X: Values) -> Values:
    """Each column is passed over several times, which is far quicker if it lies in one piece."""
    if X.flags.f_contiguous:
        return X
    copy = np.empty(X.shape, order="F")
    for start in range(0, len(X), ROWS_IN_CACHE):
        copy[start : start + ROWS_IN_CACHE] = X[start : start + ROWS_IN_CACHE]
    return copy


def _groups(name: str, groups: Any, rows: int) -> NumberColumn:
    labels = np.asarray(groups)
    if labels.shape not in ((rows,), (rows, 1)):
        raise InputError(f"groups has the shape {labels.shape}, and there are {rows} rows")
    _refuse_gaps("groups", labels)
    codes = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )[1]
    return NumberColumn(name, codes.ravel().astype(np.float64))


def _categorical(columns: Any, names: list[str]) -> tuple[str, ...]:
    """Columns go by their names or their places."""
    found = []
    for given in [] if columns is None else np.atleast_1d(np.asarray(columns, object)):
        column = _name_of(given, names)
        if not (isinstance(column, str) and column in names):
            raise InputError(f"categorical has {column!r}, which is no name or place of a column")
        found.append(column)
    return tuple(found)


def with_column_names(options: dict[str, Any], X: Any) -> dict[str, Any]:
    """Name the columns that options give by their places. Units may be one for each, in order."""
    if not (keys := options.keys() & {"increasing", "decreasing", "domain", "units"}):
        return options
    named, names = dict(options), list(getattr(X, "columns", [None]))
    if not all(isinstance(name, str) for name in names):
        names = [f"x{place}" for place in range(sum(np.shape(X)[1:2]))]
    units = named.get("units")
    is_listed = isinstance(units, list | tuple) and len(units) == len(names)
    if units and is_listed and not any("=" in str(unit) for unit in units):
        named["units"] = dict(zip(names, units, strict=True))
    for key in keys:
        if isinstance(given := named[key], Mapping):
            named[key] = {_name_of(column, names): value for column, value in given.items()}
        elif np.iterable(given) and not isinstance(given, str):
            named[key] = [_name_of(column, names) for column in given]
    return named


def _name_of(column: Any, names: list[str]) -> Any:
    is_place = isinstance(column, Integral) and not isinstance(column, bool)
    return names[column] if is_place and -len(names) <= column < len(names) else column


def checked_weights(sample_weight: Any, rows: int) -> Values:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, np.float64)
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight has the shape {weights.shape}, and there are {rows} rows")
    return np.broadcast_to(weights, rows)


def checked_array(estimator: Any, X: Any, names: list[str]) -> Values:
    """scikit-learn's checks take longer than a small prediction, so plain input goes around."""
    values = None
    if hasattr(estimator, "feature_names_in_"):
        if hasattr(X, "to_numpy") and list(getattr(X, "columns", ())) == names:
            values = X.to_numpy()
    elif type(X) is np.ndarray:
        values = X
    if values is None or not _is_plain(values, len(names)):
        _refuse_swapped(estimator, X, names)
        values = validate_data(estimator, X, reset=False, **_AS_NUMBERS)
    return np.asarray(values, np.float64)


def checked_table(estimator: Any, X: Any, names: list[str], data: DataSummary) -> Table:
    if set(data.levels) == set(data.categorical):
        values = checked_array(estimator, X, names)
        return Table(tuple(array_columns(values, names)), len(values))
    if not has_text_or_dates(X):
        raise InputError("the model was fitted on columns of text, so X must be a frame with them")
    _refuse_swapped(estimator, X, names)
    validate_data(estimator, X, reset=False, skip_check_array=True)
    return Table(tuple(frame_columns(X, names)), len(X))


def checked_target(y: Any, rows: int) -> Values:
    values = np.asarray(column_or_1d(_as_targets(y)))
    if len(values) != rows:
        raise InputError(f"X has {rows} rows, and y has {len(values)}")
    require_finite(values[:, None], ["y"])
    return values


def checked_labels(y: Any) -> NDArray[Any]:
    # scikit-learn would make floats of pandas' nullable integers and booleans.
    labels = np.asarray(column_or_1d(np.asarray(_given(y)), warn=True))
    if labels.dtype.kind in "fO":
        _refuse_gaps("y", labels)
    with np.errstate(invalid="ignore"):  # it casts an infinity before it refuses it
        check_classification_targets(labels)
    return labels


def _as_targets(y: Any) -> Values:
    """Give `[row, target]`."""
    values = check_array(_given(y), ensure_2d=False, input_name="y", **_AS_NUMBERS)
    is_several = values.ndim == 2 and values.shape[1] > 1
    return np.asarray(values if is_several else column_or_1d(values, warn=True)[:, None])


def _given(y: Any) -> Any:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    return y


def _refuse_gaps(name: str, labels: NDArray[Any]) -> None:
    is_gap = [label is None or str(label) in _GAPS for label in labels.flat]
    if any(is_gap):
        raise InputError(f"{name} has no label in row {is_gap.index(True)} (counted from 0)")


def _is_plain(values: NDArray[Any], width: int) -> bool:
    return values.dtype.kind in "fiu" and values.shape[1:] == (width,) and len(values) > 0


def _refuse_swapped(estimator: Any, X: Any, names: list[str]) -> None:
    """scikit-learn only warns when a model without names meets a frame of x1, x0."""
    given = list(getattr(X, "columns", names))
    if not hasattr(estimator, "feature_names_in_") and given != names and set(given) == set(names):
        raise InputError(f"the columns of X must be in the order of the fit: {', '.join(names)}")
