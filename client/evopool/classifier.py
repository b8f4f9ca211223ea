"""`SymbolicClassifier`: the search for log-odds as a scikit-learn estimator."""

import inspect
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from evopool.estimator import SymbolicEstimator
from evopool.validation import checked_dataset, checked_labels, checked_weights
from evopool_core.errors import InputError
from evopool_core.regression.data.dataset import Dataset
from evopool_core.regression.model import Model
from evopool_core.regression.model.outputs import probabilities
from evopool_core.tables.reading import Rules
from evopool_core.tables.table import TextColumn


class SymbolicClassifier(ClassifierMixin, SymbolicEstimator):  # type: ignore[misc]
    """Finds a short formula for the log-odds of the second of two classes, or one for each class.

    It has the parameters, attributes and methods of `SymbolicRegressor`, and these.

    Parameters
    ----------
    class_weight : a weight for the rows of each class, or "balanced" to make the classes equal.
        The probabilities are then those of the weighted rows.

    Attributes
    ----------
    classes_ : the labels, in the order of the probabilities.
    formulas_ : of more than two classes, each one's score. Their softmax gives the probabilities.
    """

    _has_classes = True
    classes_: NDArray[Any]

    def __init__(
        self, *, class_weight: Mapping[Any, float] | str | None = None, **options: Any
    ) -> None:
        super().__init__(**options)
        self.class_weight = class_weight

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search. `sample_weight` multiplies each row's log loss."""
        super().fit(X, y, sample_weight, groups)
        labels, classes = np.unique(np.asarray(y)), self._model.result.data.classes
        self.classes_ = labels[[text in classes for text in _texts(labels)]]
        for warning in self._model.result.warnings:
            warnings.warn(warning, stacklevel=2)
        return self

    def decision_function(self, X: Any, *, size: int | None = None) -> NDArray[np.float64]:
        """Evaluate the log-odds, or each class's score: NaN where a formula is undefined."""
        return self._values(X, size)

    def predict_proba(self, X: Any, *, size: int | None = None) -> NDArray[np.float64]:
        """Give a column for each of `classes_`."""
        return probabilities(self._values(X, size))

    def predict_log_proba(self, X: Any, *, size: int | None = None) -> NDArray[np.float64]:
        """Give the natural logarithms of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, size=size))

    def predict(self, X: Any, *, size: int | None = None) -> NDArray[Any]:
        """Give the likeliest class. A row that has no probabilities is an error."""
        found = probabilities(self._values(X, size))
        if (is_undefined := np.isnan(found[:, 0])).any():
            raise InputError(
                f"row {is_undefined.argmax()} (counted from 0) has no prediction, and no class can "
                "stand for that: predict_proba gives NaN for such rows"
            )
        labels: NDArray[Any] = self.classes_[found.argmax(axis=1)]
        return labels

    def _dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any, rules: Rules) -> Dataset:
        given = checked_labels(y)
        labels, codes = np.unique(given, return_inverse=True)
        weights = checked_weights(sample_weight, len(codes))
        if self.class_weight is not None:
            with np.errstate(divide="ignore"):  # the rows of a class may all have the weight 0
                factors = compute_class_weight(
                    self.class_weight, classes=labels, y=given, sample_weight=weights
                )
            weights = weights * np.where(weights, factors[codes], 0)
        target = TextColumn("", _texts(labels), codes.astype(np.int32))
        dataset = checked_dataset(self, X, y, weights, groups, rules, target)
        first = labels[:1].tolist()[0]
        kind = "boolean" if type(first) is bool else "text" if isinstance(first, str) else "number"
        return replace(dataset, summary=dataset.summary.model_copy(update={"class_type": kind}))

    def _plotted_target(self, y: Any, rows: int) -> NDArray[np.float64]:
        labels, numbers = checked_labels(y).tolist(), {c: k for k, c in enumerate(self.classes_)}
        if len(labels) != rows or not numbers.keys() >= set(labels):
            raise InputError(f"y must hold one of classes_ for each of the {rows} rows of X")
        return np.array([numbers[label] for label in labels], np.float64)

    def _adopt(self, model: Model, checkpoint: bytes | None) -> None:
        super()._adopt(model, checkpoint)
        if not hasattr(self, "classes_"):  # a fit and a pickle have them in their very type
            data = model.result.data
            labels = np.array(data.classes)
            if data.class_type == "number":
                is_whole = all(text.lstrip("-").isdecimal() for text in data.classes)
                labels = np.array(list(map(int if is_whole else float, data.classes)))
            self.classes_ = labels == "True" if data.class_type == "boolean" else labels


def _texts(labels: NDArray[Any]) -> tuple[str, ...]:
    """Write numbers as the reader of files does."""
    return tuple(c if isinstance(c, str) else str(c).removesuffix(".0") for c in labels.tolist())


# scikit-learn reads an estimator's parameters from its signature, so the shared ones must show.
_shared = inspect.signature(SymbolicEstimator.__init__)
_own = inspect.signature(SymbolicClassifier.__init__).parameters["class_weight"]
SymbolicClassifier.__init__.__signature__ = _shared.replace(  # type: ignore[attr-defined]
    parameters=[*_shared.parameters.values(), _own]
)
