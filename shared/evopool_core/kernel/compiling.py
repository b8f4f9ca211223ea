"""How the search is compiled, and where the machine code is kept between runs."""

import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints
from weakref import WeakKeyDictionary

import numba
import numpy as np
from numba.core import compiler, event, serialize
from numba.core.caching import NullCache
from numba.extending import intrinsic
from platformdirs import user_cache_path

from evopool_core.files import write_whole
from evopool_core.kernel.records import field_type

Compiled = TypeVar("Compiled", bound=Callable[..., Any])

_CORE = Path(__file__).parent.parent
_SOURCES = (
    *(
        f"{folder}/*.py"
        for folder in ("kernel", "kernel/*", "neat", "variation", "regression/evolution")
    ),
    *(f"formula/{name}.py" for name in ("functions", "bounds", "definitions")),
    *(f"regression/{name}.py" for name in ("checks", "complexity", "tuning", "search/settings")),
)


def compiled(function: Compiled, fastmath: frozenset[str] = frozenset()) -> Compiled:
    """Compile a function that only compiled code calls, for the types that it is annotated with.

    It goes straight into the module of the entry point that needs it. With `njit`, each function
    would be optimised again for every level of callers above it, which takes minutes in all.
    For a record it takes whichever subclass it is given.
    """
    descriptors: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        library = context.active_code_library
        known = descriptors.setdefault(library, {})
        if signature not in known:
            types = signature.args, signature.return_type
            known[signature] = compiler.compile_extra(
                context.typing_context, context, function, *types, _flags(fastmath), {}, library
            ).fndesc
        return context.call_internal(builder, known[signature], signature, arguments)

    names = list(inspect.signature(function).parameters)
    return cast(Compiled, as_intrinsic(function, names, lambda: _signature(function), generate))


def compiled_sum(function: Compiled) -> Compiled:
    """Compile a function whose additions may be done in any order, and so several at a time."""
    return compiled(function, frozenset({"reassoc", "contract"}))


def as_intrinsic(
    function: Any, names: list[str], signature: Callable[[], Any], generate: Callable[..., Any]
) -> Any:
    """Let compiled code call `function`: numba converts the arguments, `generate` does the rest."""

    def typer(_: Any, *given: Any) -> Any:
        declared = signature()
        pairs = zip(given, declared.args, strict=True)
        arguments = [own if isinstance(own, numba.types.Record) else kind for own, kind in pairs]
        return declared.replace(args=tuple(arguments)), generate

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
    dispatcher._cache = _DiskCache(function)
    return dispatcher


def load_or_compile(entry: Any, on_compile: Callable[[], None]) -> None:
    """Make an entry point ready. Only if it is not in the cache, call `on_compile` first."""
    if not entry.overloads:
        with event.install_listener("numba:compile", _FirstCompile(on_compile)):
            entry.compile(_signature(entry.py_func).args)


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
    hint = getattr(hint, "__bound__", hint)
    if get_origin(hint) is list:
        return _numba_type(get_args(hint)[0])[::1]
    if get_origin(hint) is tuple:
        return numba.types.Tuple([_numba_type(part) for part in get_args(hint)])
    return numba.void if hint is type(None) else numba.from_dtype(field_type(hint))


class _DiskCache(NullCache):  # type: ignore[misc]
    """Keeps machine code in one file with a checksum, named after all that the code depends on.

    numba's own cache watches only the entry point's source, and trusts a damaged file. It also
    numbers its files, so two kinds of processor that compile at once can get each other's code.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        sources = sorted(path for pattern in _SOURCES for path in _CORE.glob(pattern))
        # They are read now, since an upgrade may replace them while this process runs.
        self._sources = hashlib.sha256()
        for path in [*sources, Path(inspect.getfile(function))]:
            self._sources.update(path.read_bytes())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            checksum, _, body = self._path(signature, context).read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _checksum(body):
            return None
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(body))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        path, body = self._path(signature, result.target_context), serialize.dumps(result._reduce())
        with suppress(OSError):  # the next process compiles again
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, [_checksum(body), b"\n", body])

    def _path(self, signature: Any, context: Any) -> Path:
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        processor = context.codegen().magic_tuple()
        key = _checksum(repr((self._sources.digest(), signature, versions, processor)).encode())
        folder = os.environ.get("EVOPOOL_CACHE_DIR") or user_cache_path("evopool")
        return Path(folder, f"{self._name}-{key[:16].decode()}")


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


class _FirstCompile(event.Listener):  # type: ignore[misc]
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callbacks = [callback]

    def on_start(self, _: Any) -> None:
        if self._callbacks:
            self._callbacks.pop()()

    def on_end(self, _: Any) -> None:
        pass
