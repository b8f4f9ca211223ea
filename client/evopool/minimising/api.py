"""`evopool.minimize`."""

import math
import secrets
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from scipy.optimize import OptimizeResult

from evopool.executors import as_executor
from evopool.minimising.log import claimed
from evopool.minimising.saving import Saver
from evopool.minimising.search import Arrangement, LocalMinimisation
from evopool.progress import ProgressDisplay, Voice, say, warn
from evopool_core.errors import InputError, ObjectiveError
from evopool_core.minimising.calls import coordinates, shown_cause
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.request import MinimiseRequest, plain_calls
from evopool_core.minimising.result import Minimum
from evopool_core.pool.local import job_count
from evopool_core.vector.domain.constraints import Constraints, as_list
from evopool_core.vector.domain.space import Space
from evopool_core.vector.telling import read_calls


class _EmptyResult(OptimizeResult):  # type: ignore[misc]
    """The result of a run that has ranked no point. SciPy cannot print its empty `parameters`."""

    def __repr__(self) -> str:
        return repr(OptimizeResult(self, parameters="{}"))


def minimize(
    fun: Callable[..., Any] | str,
    bounds: Any,
    *,
    args: Any = (),
    evaluations: int | None = None,
    seconds: float | None = None,
    method: Literal["default", "code", "cbs-code"] = "default",
    target: float | None = None,
    seed: int | None = None,
    x0: Any = None,
    batch: int | None = None,
    residuals: bool = False,
    constraints: Any = (),
    noisy: bool | None = None,
    known: tuple[Any, Any] | None = None,
    by_name: bool = False,
    maximize: bool = False,
    patience: int | None = None,
    callback: Callable[[OptimizeResult], object] | None = None,
    classifier: Any = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    url: str | None = None,
    timeout: float | None = None,
    on_error: Literal["stop", "skip"] = "stop",
    log: str | PathLike[str] | None = None,
    checkpoint: str | PathLike[str] | None = None,
    same_objective: bool = False,
    verbose: bool = False,
) -> OptimizeResult:
    """Find the least value of a costly function within bounds, in few calls.

    Parameters
    ----------
    fun : called as `fun(x, *args)` with a 1-D array, or named as "module:function". If it has a
        parameter `scratch`, each call gets an empty folder there. If it has `call_seed`, each
        gets a seed of its own for random numbers.
    bounds : a `(low, high)` for each parameter, in a list or by name in a dict; or SciPy's
        `Bounds`. A third entry, "log" or "int", makes a parameter log-scaled or an integer.
        An entry may also be `{"low": 0, "high": 10, "step": 0.5}` or `{"choice": ["a", "b"]}`.
    evaluations, seconds : the budget. With neither, it is 1,000 calls for each parameter.
    method : "default", or the paper's "code" or "cbs-code".
    target : stop at the end of the generation that reaches this value.
    seed : with the same batch, an integer gives the same result anywhere, unless `seconds` is set.
    x0 : the point to evaluate first.
    batch : points that the default method asks for at a time. It follows `n_jobs`, and is 8 on an
        executor or a cluster.
    residuals : `fun` returns a vector, whose sum of squares is minimised.
    constraints : texts such as "a + b <= 1", over parameters or over further outputs that `fun`
        returns as `{"value": ..., "stress": ...}`. Locally, also SciPy's constraint objects.
    noisy : whether a point's value varies from call to call. By default one repeat finds it out.
    known : `(points, values)` of earlier calls. They cost nothing of the budget.
    by_name : call `fun` with a keyword for each parameter, and with the value of a choice.
    maximize : look for the greatest value. `fun` and `target` keep their sign.
    patience : stop after so many calls with no gain.
    callback : gets the result so far after each generation, and may raise `StopIteration`.
    classifier : a one-class model that replaces the SVM of "cbs-code".
    n_jobs : calls at a time, each in a process; -1 is all cores. By default one, in this thread.
    executor : a `concurrent.futures.Executor`, or a Dask client, to make the calls on.
    url : an evopool store whose workers offer `fun`. $EVOPOOL_TOKEN carries its token.
    timeout : seconds after which a call is ended, with its child processes, as an error.
    on_error : "stop" raises `ObjectiveError`; "skip" ranks the point last and goes on.
    log : a CSV file that gets a row for each call. An earlier log there is renamed.
    checkpoint : a file that keeps the run, and from which the same call resumes it.
    same_objective : resume the checkpoint unchecked, after a harmless edit.
    verbose : show the progress on standard error.

    Returns
    -------
    SciPy's `OptimizeResult`, with `x`, `fun`, `nfev`, `nit`, `success` and `message`; also
    `parameters` (`x` by name), `failed` (calls that gave no finite value), `feasible`,
    `fun_error` (with noise), `standard_errors` (with residuals), `warnings`, `seed` and `batch`.
    Ctrl-C, SIGTERM or SIGHUP returns the best so far.
    """
    objective = _objective(fun, args)
    jobs = job_count(1 if n_jobs is None else n_jobs)
    executor = as_executor(executor)
    listed = as_list(constraints)
    texts, objects = ([c for c in listed if isinstance(c, str) == kind] for kind in (True, False))
    if url and any(option is not None for option in (executor, checkpoint, classifier, callback)):
        raise InputError(
            "executor, checkpoint, classifier and callback are for local runs: they exclude url"
        )
    if url and objects:
        raise InputError("with url, constraints must be text such as 'a + b <= 1'")
    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function, not {callback!r}")
    log_path, checkpoint_path = (Path(p).absolute() if p else None for p in (log, checkpoint))
    space = Space.of(bounds, x0)
    request = MinimiseRequest.checked(
        bounds=space.parameters,
        evaluations=evaluations,
        seconds=seconds,
        seed=secrets.randbits(31) if seed is None else seed,
        method=method,
        target=target,
        x0=None if x0 is None else space.checked_start(x0).tolist(),
        batch=batch,
        timeout=timeout,
        on_error=on_error,
        residuals=residuals,
        constraints=texts,
        noisy=noisy,
        known=None if known is None else _plain(known, space, texts, has_residuals=residuals),
        by_name=by_name,
        maximize=maximize,
        patience=patience,
    )
    voice = Voice(say if verbose else lambda _: None, warn)
    with claimed(log_path, checkpoint_path), ExitStack() as stack:
        display = stack.enter_context(ProgressDisplay("value")) if verbose else None
        if url:
            from evopool.minimising.remote import minimise_remotely

            minimum = minimise_remotely(url, objective, request, log_path, voice, display)
            return _result_or_error(minimum, None)
        saver = Saver(checkpoint_path, objective, warn, objects) if checkpoint_path else None
        if seed is None and saver and (earlier := saver.earlier_request):
            request = request.model_copy(update={"seed": earlier.seed})
        arrangement = Arrangement(
            jobs, executor, log=log_path, saver=saver, same_objective=same_objective, voice=voice
        )
        report = callback and (lambda minimum: callback(_result(minimum)))
        search = LocalMinimisation(objective, request, arrangement, classifier, objects, report)
        return _result_or_error(search.run(display), search)


def _objective(fun: Any, args: Any) -> Objective:
    if not (callable(fun) or isinstance(fun, str)):
        raise TypeError(f"fun must be a function, or its name as 'module:function', not {fun!r}")
    function = Reference.parse(fun) if isinstance(fun, str) else fun
    return Objective(function, args if isinstance(args, tuple) else (args,))  # as SciPy has it


def _plain(known: Any, space: Space, constraints: list[str], *, has_residuals: bool) -> Any:
    if not isinstance(known, tuple | list) or len(known) != 2:
        raise InputError("known must be a pair: the points, and the value of each")
    outputs = Constraints(constraints, space).outputs
    calls = read_calls(
        known[0], known[1], space, outputs, has_residuals=has_residuals, what="a point of known"
    )
    return plain_calls(*calls, outputs)


def _result(minimum: Minimum) -> OptimizeResult:
    worst = -math.inf if minimum.settings.get("maximize") else math.inf
    errors = minimum.standard_errors
    left_out = {"kind", "objective", "settings", "version"}
    return (OptimizeResult if minimum.parameters else _EmptyResult)(
        minimum.model_dump(exclude=left_out),
        x=None if minimum.x is None else np.array(minimum.x),
        outputs=minimum.outputs or None,  # SciPy cannot print an empty dict
        fun=worst if minimum.fun is None else minimum.fun,
        standard_errors=errors
        and {name: math.inf if e is None else e for name, e in errors.items()},
    )


def _result_or_error(minimum: Minimum, search: LocalMinimisation | None) -> OptimizeResult:
    result = _result(minimum)
    if minimum.stop_reason != "error":
        return result
    error = ObjectiveError(minimum.error)
    error.result = result
    cause = shown_cause(search.cause) if search and search.cause else None
    if search and search.failure:
        error.x = coordinates(search.failure.point)
        if search.failure.outcome.trace and not cause:
            error.add_note(f"\nIn the objective:\n{search.failure.outcome.trace}")
    raise error from cause
