"""Classification-based selection (Zhang, Huang and Hu, 2019): discard trials unevaluated."""

from typing import Any, Protocol

import numpy as np

from evopool_core.vector.domain.box import Array


class Classifier(Protocol):
    """A one-class model in scikit-learn's manner, such as `OneClassSVM` or `IsolationForest`."""

    def fit(self, rows: Array, /) -> Any: ...

    def decision_function(self, rows: Array, /) -> Array: ...


class OneClassScreen:
    """Accepts the trials that look like members of the population."""

    def __init__(self, classifier: Classifier | None) -> None:
        if classifier is not None:
            from sklearn.base import clone

            if not all(hasattr(classifier, name) for name in ("fit", "decision_function")):
                raise TypeError("classifier must have the methods fit and decision_function")
            classifier = clone(classifier, safe=False)
        self._classifier = classifier

    def __call__(self, population: Array, trials: Array) -> Array:
        if self._classifier is None:  # only now, so that starting a run loads no scikit-learn
            self._classifier = PaperSVM()
        # On raw coordinates the kernel's fixed width rejects every trial, or accepts them all.
        centre = population.mean(axis=0)
        spread = (population - centre).std() or 1.0
        self._classifier.fit((population - centre) / spread)
        return np.asarray(self._classifier.decision_function((trials - centre) / spread))


class PaperSVM:
    """scikit-learn's one-class SVM with libsvm's defaults, less the checks that took most time."""

    def __init__(self) -> None:
        from sklearn.svm import OneClassSVM

        self._svm = OneClassSVM(nu=0.5, gamma="auto")
        # It draws a seed that it never uses, by default from NumPy's global generator.
        self._svm.random_state = np.random.RandomState(0)

    def fit(self, rows: Array, /) -> None:
        from sklearn import config_context

        with config_context(assume_finite=True, skip_parameter_validation=True):
            self._svm.fit(rows)

    def decision_function(self, rows: Array, /) -> Array:
        from scipy.spatial.distance import cdist

        svm = self._svm
        kernel = np.exp(-cdist(rows, svm.support_vectors_, "sqeuclidean") / rows.shape[1])
        scores: Array = kernel @ svm.dual_coef_[0] + svm.intercept_
        return scores
