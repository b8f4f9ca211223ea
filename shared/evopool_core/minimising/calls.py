"""One call of an objective. A task's payload is the point, and its result's is an `Outcome`."""

import hashlib
import inspect
import math
import reprlib
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from msgspec import Meta, msgpack, structs
from numpy.typing import NDArray

from evopool_core.errors import InvalidResultError, inert
from evopool_core.minimising.generators import MOST_NAMED, GeneratorWatch
from evopool_core.pool.budget import MAX_SECONDS
from evopool_core.pool.tasks import Result, Task

LONGEST_ERROR, LONGEST_TRACE = 1000, 8000
COORDINATE = np.dtype("<f8")
_CALLING_START = b"evopool-calling 1\n"


class Calling(msgspec.Struct, frozen=True):
    """A run's data: all that a worker needs besides a point."""

    objective: str
    timeout: float | None
    seed: int = 0  # the run's, from which each `call_seed` follows

    def to_bytes(self) -> bytes:
        return _CALLING_START + msgpack.encode(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return msgpack.decode(data.removeprefix(_CALLING_START), type=cls)


class Outcome(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    value: float  # NaN if there is an error
    seconds: Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
    error: Annotated[str, Meta(max_length=LONGEST_ERROR)] = ""  # goes on from "the objective"
    trace: Annotated[str, Meta(max_length=LONGEST_TRACE)] = ""
    # Of a process's first call: the states in which it found the random generators that it used.
    drew_from: Annotated[tuple[int, ...], Meta(max_length=MOST_NAMED)] = ()

    @property
    def ranked_value(self) -> float:
        """A call that gave no finite value ranks last."""
        return self.value if math.isfinite(self.value) and not self.error else math.inf

    def as_result(self, task: Task) -> Result:
        return Result(task.number, 1, _encode(self))


class Call(msgspec.Struct, frozen=True, array_like=True):
    point: bytes
    outcome: Outcome


_encode, _decode = msgpack.Encoder().encode, msgpack.Decoder(Outcome).decode


def read_outcome(result: Result) -> Outcome:
    try:
        return _decode(result.payload)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InvalidResultError(f"it is not the outcome of a call: {error}") from None


def coordinates(point: bytes) -> NDArray[np.float64]:
    """Give a fresh array, which the objective is free to change."""
    return np.frombuffer(point, COORDINATE).copy()


def failure(error: str, seconds: float, trace: str = "") -> Outcome:
    line = inert(" ".join(error.split()))[:LONGEST_ERROR]
    return Outcome(math.nan, seconds, line, inert(trace)[-LONGEST_TRACE:])


def exception_text(error: BaseException) -> str:
    """Name an exception and the line that raised it."""
    text = type(error).__name__ + (f": {inert(str(error))}" if str(error) else "")
    frames = traceback.extract_tb(error.__traceback__)
    ours = ("<frozen", str(Path(__file__).parent), str(Path(inspect.__file__).parent / "importlib"))
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    return (
        f"{text} ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else text
    )


def shown_cause(error: BaseException) -> BaseException | None:
    """Give the exception to chain another to, unless its traceback would steer a terminal."""
    trace = "".join(traceback.format_exception(error))
    return error if inert(trace) == trace else None


def call_seed(run_seed: int, point: bytes) -> int:
    """It depends on no process or order, so a repeated call gets it again. It fits a C int."""
    digest = hashlib.blake2b(point, digest_size=4, key=run_seed.to_bytes(8)).digest()
    return int.from_bytes(digest) >> 1


class Caller:
    """Calls a function in this thread, with a `scratch` folder and a `call_seed` if it asks."""

    def __init__(
        self, function: Callable[..., Any], args: tuple[Any, ...], folder: Path | None = None
    ) -> None:
        self._function, self._args, self._folder = function, args, folder
        self._wants_scratch = _wants("scratch", function, args)
        self._wants_seed = _wants("call_seed", function, args)
        self._generators: GeneratorWatch | None = None
        self.last_raised: BaseException | None = None

    def watch_generators(self) -> Self:
        """For a function that may be one of several copies, which would draw the same numbers."""
        self._generators = None if self._wants_seed else GeneratorWatch()
        return self

    def call(self, point: bytes, run_seed: int) -> Outcome:
        generators, self._generators = self._generators, None
        outcome = self._outcome(point, run_seed)
        return structs.replace(outcome, drew_from=generators.used()) if generators else outcome

    def _outcome(self, point: bytes, run_seed: int) -> Outcome:
        started = time.perf_counter()
        try:
            returned = self._invoke(point, run_seed)
        except (Exception, SystemExit) as error:
            self.last_raised, seconds = error, time.perf_counter() - started
            return failure(f"raised {exception_text(error)}", seconds, traceback.format_exc())
        seconds = time.perf_counter() - started
        try:
            return Outcome(_number(returned), seconds)
        except Exception:  # the conversion runs the code of whatever was returned
            return failure(f"returned {reprlib.repr(returned)} instead of one number", seconds)

    def _invoke(self, point: bytes, run_seed: int) -> Any:
        x, seed = coordinates(point), {}
        if self._wants_seed:
            seed = {"call_seed": call_seed(run_seed, point)}
        if not self._wants_scratch:
            return self._function(x, *self._args, **seed)
        with tempfile.TemporaryDirectory(
            prefix="evopool-", dir=self._folder, ignore_cleanup_errors=True
        ) as scratch:
            return self._function(x, *self._args, scratch=Path(scratch), **seed)


def _wants(keyword: str, function: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    """Tell whether the function has this parameter, and the user has given it no value."""
    try:
        signature = inspect.signature(function)
        signature.bind_partial(None, *args, **{keyword: None})
        default = signature.parameters[keyword].default
    except (TypeError, ValueError, KeyError):  # compiled functions may have no signature
        return False
    return default is None or default is signature.empty


def _number(returned: Any) -> float:
    if isinstance(returned, float):
        return float(returned)
    number = np.ma.filled(returned, np.nan).item()
    if isinstance(number, str | bytes):
        raise TypeError
    return float(number)
