"""The search as a scikit-learn estimator: what both kinds share, and `SymbolicRegressor`."""

import copy
import numbers
import secrets
import time
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from multiprocessing import parent_process
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from evopool.display import result_text, summary_text
from evopool.executors import as_executor
from evopool.fitted import FittedEstimator, attributes_of
from evopool.progress import ProgressDisplay, say
from evopool.validation import (
    checked_dataset,
    with_column_names,
)
from evopool_core.errors import InputError
from evopool_core.pool.checkpoint import Checkpoint
from evopool_core.regression.data.dataset import Dataset, rules_for
from evopool_core.regression.migrations import ESTIMATOR
from evopool_core.regression.model import Model
from evopool_core.regression.search.request import FitRequest
from evopool_core.regression.shapes import Limits
from evopool_core.regression.working_table import understood
from evopool_core.report.samples import samples_of_fit
from evopool_core.report.wording import measure_of
from evopool_core.tables.reading import Rules

_LEFT_BEHIND: Any = "left in another process"  # stands for the executor in an unfitted copy


class SymbolicEstimator(FittedEstimator):
    """Finds a short, accurate formula for `y` in the columns of `X`. No rows are held back.

    A `y` of several columns gets a formula for each, from one budget.

    Parameters
    ----------
    evaluations, seconds : the budget, in passes of a formula over the rows and in wall time.
        With neither, a number of evaluations that suits the table's shape.
    preset, settings : a preset's name, and the settings to change in it.
    functions : what formulas are built from, such as ``["+", "*", "sqrt"]``.
    define : functions of your own for the search to use, such as ``["bump(x)=exp(-x**2)"]``.
    form : the formula's outer shape, with constants to fit and holes to search, such as
        ``"Vm[state]*conc/(K + conc)"`` or ``"f(cement, water)*log(age) + c"``.
    no_nesting : functions that may not occur inside one another, such as ``["sin", "cos"]``.
    start_from : formulas for the search to start from, written as `formula_` is.
    loss : "squared", "relative", "robust", "poisson", "quantile:0.9", a formula in the target and
        the prediction such as ``"abs(y - p)"``, or "auto", which infers the noise.
    prefer : "simple" for the formula that an expert would print, "accurate" for the best predictor.
    increasing, decreasing : columns with which the prediction never falls, or never rises.
        These and the next options take a column's name, or its place from 0.
    target_range : bounds on the prediction, such as ``(0, None)``.
    domain : where the formula is finite and those three hold, such as ``{"age": (1, 3650)}``.
        By default, the training ranges.
    units, target_unit : such as ``{"mass": "kg"}`` and ``"J"``. Every formula is then dimensionally
        consistent, and takes and gives numbers in these units.
    known_constants : such as ``{"g": "9.81 m/s**2"}``. `named_formula_` has their names.
    folds : cross-validate the whole search in so many folds, which `predict_interval` needs.
        They share a budget that is given, and else come on top.
    max_size : the most nodes that a formula may have.
    categorical : the names or places of columns whose numbers are labels.
    species : how many the pool has. By default this grows with the budget.
    n_jobs : threads; by default all cores. With an executor, how many workers it has.
    executor : a `concurrent.futures.Executor` or a Dask client to do the work.
    url : an evopool store to run the fit on. $EVOPOOL_TOKEN carries its token.
    keep_run : leave the run and its table on that store. By default `fit` deletes them.
    random_state : an integer gives the same formula for any `n_jobs`, unless `seconds` is set.
    warm_start : a further `fit` on the same data goes on from the last, with the budget anew.
    verbose : show the progress and the front on standard error.

    Attributes
    ----------
    formula_ : the chosen formula, as Python arithmetic.
    formulas_ : one for each target. The other attributes describe the first; see `for_target`.
    named_formula_ : the same, with names in place of its fitted numbers.
    constants_ : those numbers in printed order, as dicts of value, standard_error and name.
    front_ : the best formula at each size, as dicts of formula, size, train_rmse and test_rmse.
    effects_ : what each of its columns does to the target, in words.
    notes_ : what the command line would say of the table, its noise and any rows set aside.
    warnings_ : how a loaded model failed on the rows that its fit held back, if it did.
    cross_validation_ : with `folds`, their errors and how many have each column and term.
    evaluations_ : what was spent.
    result_ : all that `evopool fit --json` prints, as a dict.
    run_id_ : the id of the run, if it is still on a store, and else None.
    """

    keep_run = False  # for pickles that are older than this parameter
    run_id_: str | None

    def __init__(
        self,
        *,
        evaluations: int | None = None,
        seconds: float | None = None,
        preset: str = "default",
        settings: Mapping[str, bool | int | float | str] | None = None,
        functions: Sequence[str] | None = None,
        define: Sequence[str] | None = None,
        form: str | None = None,
        no_nesting: Sequence[str] | None = None,
        start_from: Sequence[str] | None = None,
        loss: str = "auto",
        prefer: str = "simple",
        increasing: Sequence[str | int] | None = None,
        decreasing: Sequence[str | int] | None = None,
        target_range: Limits | None = None,
        domain: Mapping[str, Limits] | Mapping[int, Limits] | None = None,
        units: Mapping[str, str] | Mapping[int, str] | Sequence[str] | None = None,
        target_unit: str | None = None,
        known_constants: Mapping[str, str | float] | None = None,
        folds: int | None = None,
        max_size: int | None = None,
        categorical: Sequence[str | int] | None = None,
        species: int | None = None,
        n_jobs: int | None = None,
        executor: Executor | None = None,
        url: str | None = None,
        keep_run: bool = False,
        random_state: int | np.random.RandomState | np.random.Generator | None = None,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.evaluations = evaluations
        self.seconds = seconds
        self.preset = preset
        self.settings = settings
        self.functions = functions
        self.define = define
        self.form = form
        self.no_nesting = no_nesting
        self.start_from = start_from
        self.loss = loss
        self.prefer = prefer
        self.increasing = increasing
        self.decreasing = decreasing
        self.target_range = target_range
        self.domain = domain
        self.units = units
        self.target_unit = target_unit
        self.known_constants = known_constants
        self.folds = folds
        self.max_size = max_size
        self.categorical = categorical
        self.species = species
        self.n_jobs = n_jobs
        self.executor = executor
        self.url = url
        self.keep_run = keep_run
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search. Ctrl-C ends the search with a warning, and keeps the best formulas so far.

        `sample_weight` multiplies each row's squared error: 1/s**2 for a measurement error s.
        `groups` labels each row with its subject or specimen.
        """
        started = time.monotonic()
        earlier = self._earlier_run()
        request = self._request(self._model.result.seed if earlier else self._seed(), X)
        # A fit that is refused must leave the last one whole, and validating sets attributes.
        draft = copy.copy(self)
        dataset = draft._dataset(X, y, sample_weight, groups, rules_for(earlier))
        if self.verbose:
            say(summary_text(dataset.summary, understood(dataset.observations, request)))
        model, checkpoint = self._search(dataset, request, time.monotonic() - started, earlier)
        self._adopt(model, checkpoint)
        self._samples = samples_of_fit(model, dataset.observations)
        if self.verbose:
            say(result_text(model, dataset.observations))
        if model.result.stop_reason in ("interrupted", "cancelled"):
            warnings.warn("The search was interrupted, and the best so far is kept.", stacklevel=2)
        return self

    def _dataset(self, X: Any, y: Any, sample_weight: Any, groups: Any, rules: Rules) -> Dataset:
        return checked_dataset(self, X, y, sample_weight, groups, rules)

    def _search(
        self, dataset: Dataset, request: FitRequest, seconds_used: float, earlier: Checkpoint | None
    ) -> tuple[Model, bytes | None]:
        jobs, tell = self._jobs(), say if self.verbose else lambda _: None
        if self.executor == _LEFT_BEHIND:
            raise InputError(
                "an executor cannot follow the estimator into another process. Leave out n_jobs "
                "in the grid search or cross-validation, or run it inside "
                "`with joblib.parallel_backend('threading')`"
            )
        executor = as_executor(self.executor)
        if self.url and (self.executor is not None or self.warm_start):
            raise InputError("executor and warm_start are for local fits, so they exclude url")
        with (
            ProgressDisplay(measure_of(dataset.summary))
            if self.verbose
            else nullcontext() as display
        ):
            if self.url:
                from evopool.remote import fit_remotely

                model, self.run_id_ = fit_remotely(
                    self.url, dataset, request, seconds_used, display, self.keep_run
                )
                return model, None
            from evopool.search import LocalSearch

            search = LocalSearch(dataset, request, jobs, seconds_used, earlier)
            if earlier:
                search.add_budget()
            model = search.run(tell, display, executor=executor)
        self.run_id_ = None
        return model, search.checkpoint().to_bytes()

    def _earlier_run(self) -> Checkpoint | None:
        if not (self.warm_start and hasattr(self, "_model")):
            return None
        if self._checkpoint is None:
            raise InputError("warm_start goes on from a local fit, and this model has none")
        return Checkpoint.from_bytes(self._checkpoint)

    def _request(self, seed: int, X: Any) -> FitRequest:
        fields = {name: getattr(self, name) for name in FitRequest.model_fields if name != "seed"}
        given = {name: value for name, value in fields.items() if value is not None}
        return FitRequest.checked(**with_column_names(given, X), seed=seed)

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, np.random.RandomState | np.random.Generator):
            return int.from_bytes(state.bytes(4))
        if state is not None and not isinstance(state, numbers.Integral):
            raise TypeError(f"random_state must be an integer, a generator or None, not {state!r}")
        if state is not None and not 0 <= int(state) < 2**64:
            raise InputError(f"random_state must be from 0 to 2**64 - 1, not {state}")
        return secrets.randbits(32) if state is None else int(state)

    def __sklearn_clone__(self) -> Any:
        """Clones share the executor, which cannot be copied."""
        bare = copy.copy(self).set_params(executor=None)
        return BaseEstimator.__sklearn_clone__(bare).set_params(executor=self.executor)

    def __copy__(self) -> Self:
        twin = type(self).__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the parameters and the model file: no executor, and none of the user's rows."""
        state = dict(super().__getstate__(), executor=None, _format_version=ESTIMATOR.version)
        if hasattr(self, "_model"):
            state["_model"] = self._model.to_json()
            for name in ("_samples", *attributes_of(self._model)):
                state.pop(name, None)
        elif self.executor is not None:
            state["executor"] = _LEFT_BEHIND
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = ESTIMATOR.upgrade(state, state.pop("_format_version", 1))
        SymbolicEstimator.__init__(self)  # a parameter newer than the pickle keeps its default
        super().__setstate__(state)
        if "_model" in state:
            self._adopt(Model.from_json(state["_model"]), state["_checkpoint"])
        # Only a pool's worker, as in a parallel grid search, must not fit without the executor.
        if parent_process() is None:
            self.executor = None


class SymbolicRegressor(MultiOutputMixin, RegressorMixin, SymbolicEstimator):  # type: ignore[misc]
    __doc__ = SymbolicEstimator.__doc__

    def predict(self, X: Any, *, size: int | None = None) -> NDArray[np.float64]:
        """Evaluate the chosen formula, or the front's one of this `size`: NaN where undefined."""
        return self._values(X, size)

    def for_target(self, target: str) -> Self:
        """Give a fitted estimator of one of several targets, with its own front and plots."""
        model, own = self._fitted(), copy.copy(self)
        own._adopt(model.for_target(target), None)
        if targets := model.result.data.targets:
            samples = getattr(self, "_samples", [])
            own._samples = [sample.for_output(targets.index(target)) for sample in samples]
        return own
