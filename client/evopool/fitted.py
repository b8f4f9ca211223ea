"""What an estimator does with its model: predictions, plots, exports and the model file."""

import os
import warnings
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from evopool.frames import checked_inputs
from evopool.notebook import result_html
from evopool.outputs import MODEL, check_writable, write_as_asked
from evopool.progress import warn
from evopool.validation import (
    checked_array,
    checked_table,
    checked_target,
)
from evopool_core.errors import InputError
from evopool_core.pool.local import job_count
from evopool_core.regression.model import Model
from evopool_core.regression.model.export import export, gap_values
from evopool_core.regression.model.inputs import formula_columns
from evopool_core.regression.model.links import probabilities_of
from evopool_core.regression.model.outputs import (
    any_of,
    bounds_of,
    doubts_of,
    intervals_for,
    predict_outputs,
)
from evopool_core.regression.model.prediction import PIECE_ROWS, predict_rows, predict_table
from evopool_core.report.samples import Sample
from evopool_core.report.wording import noise_lines, summary_lines


class FittedEstimator(BaseEstimator):  # type: ignore[misc]
    """All of an estimator that needs no search, and so all that a loaded model needs."""

    n_jobs: int | None
    _has_classes = False
    _columns: list[str]

    def predict_interval(
        self, X: Any, coverage: float = 0.9
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give the low and high ends of a range that holds this share of new rows' targets.

        It needs a fit with `folds`, or a loaded model whose fit held rows back.
        """
        intervals = intervals_for(self._fitted(), coverage, None)
        for doubt in doubts_of(intervals, coverage):
            warnings.warn(doubt, stacklevel=2)
        return bounds_of(intervals, self._values(X, None), coverage)

    def plot(self, X: Any = None, y: Any = None, *, size: int | None = None) -> Any:
        """Give a plotly figure of the front, the fit, its residuals and each column's effect.

        It shows the rows of `X` and `y`, or else a sample of the fitted ones. A loaded or
        unpickled model has no rows, so on its own it shows the front and the effects.
        """
        from evopool.report.figure import model_figure

        model, samples = self._fitted(), getattr(self, "_samples", [])
        if (X is None) != (y is None):
            raise InputError("give plot both X and y, or neither")
        if model.result.data.targets:
            raise InputError("a plot shows one target: call for_target(name).plot()")
        if X is not None:
            data, expression = model.result.data, any_of(model, size)
            table = checked_table(self, X, self._columns, data)
            columns, _ = formula_columns(data, expression, table)
            samples = [Sample.of("given rows", columns, self._plotted_target(y, table.rows))]
        return model_figure(model, size, samples)

    def to_sympy(self, *, size: int | None = None) -> Any:
        """Give the formula as a SymPy expression, with a plain `Symbol` for each column.

        Several targets or classes give a list. As in all exports, classes give probabilities.
        """
        from evopool_core.formula.symbolic import to_sympy

        model = self._fitted()
        data, formulas = model.result.data, model.pick_all(size)
        linked = probabilities_of(formulas) if data.classes else formulas
        each = [to_sympy(one, model.names, gap_values(data, one)) for one in linked]
        return each if model.further else each[0]

    def to_latex(self, *, size: int | None = None, constants: str = "rounded") -> str:
        """Give the formula for maths mode, with its `constants` "rounded", "exact" or "named"."""
        if constants not in ("rounded", "exact", "named"):
            raise InputError(f"constants must be 'rounded', 'exact' or 'named', not {constants!r}")
        return export(self._fitted(), f"latex-{constants}".removesuffix("-rounded"), size)

    def to_mathml(self, *, size: int | None = None) -> str:
        """Give a `<math>` element for a web page, with the constants rounded for reading."""
        return export(self._fitted(), "mathml", size)

    def to_numpy(self, *, size: int | None = None) -> str:
        """Give the source of a Python function `predict` that needs only NumPy."""
        return export(self._fitted(), "numpy", size)

    def to_c(self, *, size: int | None = None) -> str:
        """Give the source of a C99 function `predict`."""
        return export(self._fitted(), "c", size)

    def to_excel(self, *, size: int | None = None) -> str:
        """Give a cell's formula for row 2 of a sheet that has the columns of `X` from A on."""
        return export(self._fitted(), "excel", size)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file that `load` and the command line read. It replaces only a model."""
        model = self._fitted()
        if Path(path).is_file():
            check_writable(Path(path), MODEL)
        write_as_asked(Path(path), model.to_json(), model.result.stop_reason, warn)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file. It predicts from the columns that were the fit's inputs."""
        estimator, model = cls(), Model.from_json(Path(path).read_bytes())
        if bool(model.result.data.classes) != cls._has_classes:
            other = "SymbolicRegressor" if cls._has_classes else "SymbolicClassifier"
            raise InputError(f"this is another kind of model: read it with {other}.load")
        estimator._adopt(model, None)
        for warning in estimator._model.result.warnings:
            warnings.warn(warning, stacklevel=2)
        return estimator

    def _plotted_target(self, y: Any, rows: int) -> NDArray[np.float64]:
        return checked_target(y, rows)

    def _values(self, X: Any, size: int | None) -> NDArray[np.float64]:
        model = self._fitted()
        data = model.result.data
        if data.levels:
            table = checked_table(self, X, self._columns, data)
            predictions = predict_outputs(model, size, lambda one: predict_table(data, one, table))
        else:
            inputs = checked_array(self, X, self._columns)
            inputs_of = partial(checked_inputs, inputs, self._columns)
            jobs = self._jobs() if len(inputs) > PIECE_ROWS else 1  # counting cores takes a while
            predictions = predict_outputs(
                model, size, lambda one: predict_rows(data, one, len(inputs), inputs_of, jobs)
            )
        for message in predictions.gaps:
            warnings.warn(message, RuntimeWarning, stacklevel=3)
        if predictions.extrapolation and predictions.is_far:
            warnings.warn(predictions.extrapolation, stacklevel=3)
        return predictions.values

    def _adopt(self, model: Model, checkpoint: bytes | None) -> None:
        self._model, self._checkpoint = model, checkpoint
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(attributes_of(model))

    def _fitted(self) -> Model:
        if not hasattr(self, "_model"):
            check_is_fitted(self, "_model")
        return self._model

    def _jobs(self) -> int:
        return job_count(-1 if self.n_jobs is None else self.n_jobs)

    def _repr_html_(self) -> str:
        is_fitted = hasattr(self, "_model")
        return result_html(self._model) if is_fitted else str(estimator_html_repr(self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


def attributes_of(model: Model) -> dict[str, Any]:
    """Give all that a fitted estimator takes from its model."""
    data, result = model.result.data, model.result.model_dump(mode="json")
    columns = list(dict.fromkeys(variable.column for variable in data.inputs))
    attributes = {"_columns": columns, "n_features_in_": len(columns), "result_": result}
    if data.unnamed_columns is None:
        attributes["feature_names_in_"] = np.array(columns, dtype=object)
    keys = "formula", "named_formula", "constants", "front", "effects", "warnings", "evaluations"
    attributes["cross_validation_"] = result["cross_validation"]
    attributes["formulas_"] = [output["formula"] for output in result["outputs"]]
    attributes["notes_"] = [
        *summary_lines(data)[1:],
        *result["unit_notes"],
        *noise_lines(model.result),
    ]
    return attributes | {f"{key}_": result[key] for key in keys}
