"""How the search is compiled, and where the machine code is kept between runs."""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints
from weakref import WeakKeyDictionary

import numba
from numba.core import compiler, event
from numba.extending import intrinsic
from platformdirs import user_cache_path

from evopool_core.kernel.records import field_type

Compiled = TypeVar("Compiled", bound=Callable[..., Any])

_CORE = Path(__file__).parent.parent
_SOURCES = ("kernel/*.py", "neat/*.py", "formula/functions.py", "formula/bounds.py")


def compiled(function: Compiled, fastmath: frozenset[str] = frozenset()) -> Compiled:
    """Compile a function that only compiled code calls, for the types that it is annotated with.

    It goes straight into the module of the entry point that needs it. With `njit`, each function
    would be optimised again for every level of callers above it, which takes minutes in all.
    """
    descriptors: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        library = context.active_code_library
        if library not in descriptors:
            types = signature.args, signature.return_type
            descriptors[library] = compiler.compile_extra(
                context.typing_context, context, function, *types, _flags(fastmath), {}, library
            ).fndesc
        return context.call_internal(builder, descriptors[library], signature, arguments)

    names = list(inspect.signature(function).parameters)
    return cast(Compiled, as_intrinsic(function, names, lambda: _signature(function), generate))


def compiled_sum(function: Compiled) -> Compiled:
    """Compile a function whose additions may be done in any order, and so several at a time."""
    return compiled(function, frozenset({"reassoc", "contract"}))


def as_intrinsic(
    function: Any, names: list[str], signature: Callable[[], Any], generate: Callable[..., Any]
) -> Any:
    """Let compiled code call `function`: numba converts the arguments, `generate` does the rest."""

    def typer(*_: Any) -> Any:
        return signature(), generate

    parameters = [
        inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in ["_", *names]
    ]
    typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    typer.__name__ = function.__name__
    return intrinsic(typer)


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk.

    For a parameter that is annotated as a list of records, Python passes a NumPy array of them.
    """
    dispatcher = numba.njit(nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True)(
        function
    )
    folder = cache_folder()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    # Given no writable folder, numba would cache beside the sources, unkeyed.
    if os.access(folder, os.W_OK):
        users_own, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        dispatcher.enable_caching()
        numba.config.CACHE_DIR = users_own
    return dispatcher


def load_or_compile(entry: Any, on_compile: Callable[[], None]) -> None:
    """Make an entry point ready. Only if it is not in the cache, call `on_compile` first."""
    if not entry.overloads:
        with event.install_listener("numba:compile", _FirstCompile(on_compile)):
            entry.compile(_signature(entry.py_func).args)


def cache_folder() -> Path:
    """Name the folder after every compiled source: numba watches only the entry point's file."""
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(path for pattern in _SOURCES for path in _CORE.glob(pattern)):
        digest.update(path.read_bytes())
    root = os.environ.get("EVOPOOL_CACHE_DIR") or user_cache_path("evopool")
    return Path(root, digest.hexdigest()[:16])


def _flags(fastmath: frozenset[str]) -> Any:
    """No reference counting, so nothing is allocated; and division by zero raises nothing."""
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    flags.nrt, flags.error_model, flags.no_rewrites = False, "numpy", True
    flags.fastmath = set(fastmath)
    return flags


@cache
def _signature(function: Callable[..., Any]) -> Any:
    *arguments, result = map(_numba_type, get_type_hints(function).values())
    return numba.core.typing.signature(result, *arguments)


@cache
def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is list:
        return _numba_type(get_args(hint)[0])[::1]
    if get_origin(hint) is tuple:
        return numba.types.Tuple([_numba_type(part) for part in get_args(hint)])
    return numba.void if hint is type(None) else numba.from_dtype(field_type(hint))


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callbacks = [callback]

    def on_start(self, _: Any) -> None:
        if self._callbacks:
            self._callbacks.pop()()

    def on_end(self, _: Any) -> None:
        pass
