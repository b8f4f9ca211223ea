"""One call of an objective. A task's payload is the point, and its result's is an `Outcome`."""

import hashlib
import inspect
import math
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
from evopool_core.minimising.command import OWN_FIELDS, Command, ProgramError
from evopool_core.minimising.generators import MOST_NAMED, GeneratorWatch
from evopool_core.pool.budget import MAX_SECONDS
from evopool_core.pool.tasks import Result, Task
from evopool_core.vector.domain.parameter import Parameter
from evopool_core.vector.telling import MOST_RESIDUALS, Reply, ReplyError, read_reply
from evopool_core.versions import Format

LONGEST_ERROR, LONGEST_TRACE = 1000, 8000
COORDINATE = np.dtype("<f8")
LONGEST_EXCERPT = 600  # of a program's error output, in an error's one line
# Version 2 added fields, whose defaults are right for version 1.
CALLING_FORMAT = Format("run's call settings", (lambda content: content,))


class Calling(msgspec.Struct, frozen=True):
    """A run's data: all that a worker needs besides a point."""

    objective: str
    timeout: float | None
    seed: int = 0  # the run's, from which each `call_seed` follows
    by_name: tuple[Parameter, ...] = ()  # with these, the objective is called with keywords
    outputs: tuple[str, ...] = ()  # that constraints need
    residuals: bool = False

    def to_bytes(self) -> bytes:
        return b"evopool-calling %d\n%s" % (CALLING_FORMAT.version, msgpack.encode(self))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        line, _, content = data.partition(b"\n")
        return msgpack.decode(CALLING_FORMAT.upgrade(content, int(line.split()[1])), type=cls)


class Outcome(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True):
    value: float  # NaN if there is an error
    seconds: Annotated[float, Meta(ge=0, le=MAX_SECONDS)]
    error: Annotated[str, Meta(max_length=LONGEST_ERROR)] = ""  # goes on from "the objective"
    trace: Annotated[str, Meta(max_length=LONGEST_TRACE)] = ""
    # Of a process's first call: the states in which it found the random generators that it used.
    drew_from: Annotated[tuple[int, ...], Meta(max_length=MOST_NAMED)] = ()
    outputs: tuple[float, ...] = ()  # in the order of `Calling.outputs`
    residuals: Annotated[bytes, Meta(max_length=MOST_RESIDUALS * COORDINATE.itemsize)] = b""

    def reply(self) -> Reply:
        if self.error or not math.isfinite(self.value):
            return Reply(math.nan)
        return Reply(
            self.value, self.outputs, coordinates(self.residuals) if self.residuals else None
        )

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
    return np.frombuffer(point, COORDINATE, len(point) // COORDINATE.itemsize).copy()


def repeated(point: bytes, generation: int) -> bytes:
    """Mark a further call at a point, which then gets its own `call_seed` and journal entry."""
    return point + (generation % 2**32).to_bytes(4)


def failure(error: str, seconds: float, trace: str = "") -> Outcome:
    line = inert(" ".join(error.split()))[:LONGEST_ERROR]
    return Outcome(math.nan, seconds, line, inert(trace)[-LONGEST_TRACE:])


def error_output(error: BaseException) -> str:
    """Give the end of what a failed program has written, as `subprocess` or a command keeps it."""
    written = getattr(error, "stderr", None)
    text = written.decode(errors="replace") if isinstance(written, bytes) else written
    if not isinstance(text, str) or not (text := " ".join(text.split())):
        return ""
    return f' and wrote "{"..." * (len(text) > LONGEST_EXCERPT)}{text[-LONGEST_EXCERPT:]}"'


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
        self._wanted = {  # by whether the call is by name
            by_name: {field for field in OWN_FIELDS if _wants(field, function, given)}
            for by_name, given in ((True, args), (False, (None, *args)))
        }
        self._leading = _positional_names(function) if args else []
        self._generators: GeneratorWatch | None = None
        self.last_raised: BaseException | None = None

    def watch_generators(self) -> Self:
        """For a function that may be one of several copies, which would draw the same numbers."""
        self._generators = None if "call_seed" in self._wanted[True] else GeneratorWatch()
        return self

    def call(self, point: bytes, calling: Calling) -> Outcome:
        generators, self._generators = self._generators, None
        outcome = self._outcome(point, calling)
        return structs.replace(outcome, drew_from=generators.used()) if generators else outcome

    def _outcome(self, point: bytes, calling: Calling) -> Outcome:
        started = time.perf_counter()
        try:
            returned = self._invoke(point, calling)
        except ProgramError as error:
            return failure(f"{error}{error_output(error)}", time.perf_counter() - started)
        except (Exception, SystemExit) as error:
            self.last_raised, seconds = error, time.perf_counter() - started
            text = f"raised {exception_text(error)}{error_output(error)}"
            return failure(text, seconds, traceback.format_exc())
        seconds = time.perf_counter() - started
        try:
            value, outputs, residuals = read_reply(
                returned, calling.outputs, has_residuals=calling.residuals
            )
        except ReplyError as error:
            return failure(str(error), seconds)
        packed = b"" if residuals is None else residuals.astype(COORDINATE).tobytes()
        return Outcome(value, seconds, outputs=outputs, residuals=packed)

    def _invoke(self, point: bytes, calling: Calling) -> Any:
        x = coordinates(point)
        arguments = self._args if calling.by_name else (x, *self._args)
        pairs = zip(calling.by_name, x.tolist(), strict=False)
        keywords: dict[str, Any] = {each.name: each.value(number) for each, number in pairs}
        wanted = self._wanted[bool(calling.by_name)] - keywords.keys()
        if calling.by_name:
            arguments = _around(self._leading, keywords, arguments)
        if "call_seed" in wanted:
            keywords["call_seed"] = call_seed(calling.seed, point)
        if "scratch" not in wanted:
            return self._function(*arguments, **keywords)
        with tempfile.TemporaryDirectory(
            prefix="evopool-", dir=self._folder, ignore_cleanup_errors=True
        ) as scratch:
            return self._function(*arguments, scratch=Path(scratch), **keywords)


def _positional_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # compiled functions may have no signature
        return []
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def _around(names: list[str], keywords: dict[str, Any], args: tuple[Any, ...]) -> tuple[Any, ...]:
    """Let `args` fill the places that the keywords leave, as in `f(a, b, data)`."""
    filled, rest = [], list(args)
    for name in names:
        if rest:
            filled.append(keywords.pop(name) if name in keywords else rest.pop(0))
    return *filled, *rest


def _wants(keyword: str, function: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    """Tell whether the function has this parameter, and the user has given it no value."""
    if isinstance(function, Command):
        return keyword in function.fields
    try:
        signature = inspect.signature(function)
        signature.bind_partial(*args, **{keyword: None})
        default = signature.parameters[keyword].default
    except (TypeError, ValueError, KeyError):  # compiled functions may have no signature
        return False
    return default is None or default is signature.empty
