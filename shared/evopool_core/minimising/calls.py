"""One call of an objective. A task's payload is the point, and its result's is an `Outcome`."""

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
from msgspec import Meta, msgpack
from numpy.typing import NDArray

from evopool_core.errors import InvalidResultError
from evopool_core.pool.budget import MAX_SECONDS
from evopool_core.pool.tasks import Result, StopFlag, Task

LONGEST_ERROR, LONGEST_TRACE = 1000, 8000
COORDINATE = np.dtype("<f8")
_CALLING_START = b"evopool-calling 1\n"


class Calling(msgspec.Struct, frozen=True):
    """A run's data: all that a worker needs besides a point."""

    objective: str
    timeout: float | None

    def to_bytes(self) -> bytes:
        return _CALLING_START + msgpack.encode(self)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """Give None for the data of another kind of run."""
        if not data.startswith(_CALLING_START):
            return None
        return msgpack.decode(data.removeprefix(_CALLING_START), type=cls)


class Outcome(msgspec.Struct, frozen=True, array_like=True):
    value: float  # NaN if there is an error
    seconds: Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
    error: Annotated[str, Meta(max_length=LONGEST_ERROR)] = ""  # goes on from "the objective"
    trace: Annotated[str, Meta(max_length=LONGEST_TRACE)] = ""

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
    line = _encodable(" ".join(error.split()))[:LONGEST_ERROR]
    return Outcome(math.nan, seconds, line, _encodable(trace)[-LONGEST_TRACE:])


def exception_text(error: BaseException) -> str:
    """Name an exception and the line that raised it."""
    text = type(error).__name__ + (f": {error}" if str(error) else "")
    frames = traceback.extract_tb(error.__traceback__)
    ours = ("<frozen", str(Path(__file__).parent), str(Path(inspect.__file__).parent / "importlib"))
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    return (
        f"{text} ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else text
    )


class Caller:
    """Calls a function in this thread. One with a parameter `scratch` gets an empty folder."""

    def __init__(
        self, function: Callable[..., Any], args: tuple[Any, ...], folder: Path | None = None
    ) -> None:
        self._function, self._args, self._folder = function, args, folder
        self._wants_scratch = _wants_scratch(function, args)
        self.last_raised: BaseException | None = None

    def evolve(self, task: Task, stop: StopFlag) -> Result:
        return self.call(task.payload).as_result(task)

    def call(self, point: bytes) -> Outcome:
        started = time.perf_counter()
        try:
            returned = self._invoke(coordinates(point))
        except (Exception, SystemExit) as error:
            self.last_raised, seconds = error, time.perf_counter() - started
            return failure(f"raised {exception_text(error)}", seconds, traceback.format_exc())
        seconds = time.perf_counter() - started
        try:
            return Outcome(_number(returned), seconds)
        except Exception:  # the conversion runs the code of whatever was returned
            return failure(f"returned {reprlib.repr(returned)} instead of one number", seconds)

    def _invoke(self, x: NDArray[np.float64]) -> Any:
        if not self._wants_scratch:
            return self._function(x, *self._args)
        with tempfile.TemporaryDirectory(
            prefix="evopool-", dir=self._folder, ignore_cleanup_errors=True
        ) as scratch:
            return self._function(x, *self._args, scratch=Path(scratch))


def _wants_scratch(function: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    try:
        signature = inspect.signature(function)
        signature.bind(None, *args, scratch=None)
        default = signature.parameters["scratch"].default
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


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
