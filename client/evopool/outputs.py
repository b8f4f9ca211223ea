"""The files that a run writes. None replaces a file of another kind, or work that is paid for."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from evopool_core.errors import InputError
from evopool_core.files import write_whole
from evopool_core.pool.problem import StopReason

HEAD_BYTES = 2**20  # of a file, which tell its kind
UNFINISHED = (None, "interrupted", "cancelled", "error")


class Kind(NamedTuple):
    name: str
    start: bytes  # a pattern, which also matches the files of every earlier release


MODEL = Kind("a model", rb'(?s)\s*\{.*"format"\s*:\s*"evopool-model"')
REPORT = Kind("a report", rb"(?s)\s*<!doctype html>.{,2000}<title>A formula for ")
PREDICTIONS = Kind(
    "a file of predictions",
    rb"predicted(_[^,;\s]*)?(,(predicted|probability|low|high)[^,;\s]*)*\r?\n",
)
LOG = Kind("a log of calls", rb".*,value,seconds,error\r?\n")


def check_writable(path: Path | None, kind: Kind | None, *inputs: str | Path | None) -> None:
    """Refuse an output path now, and not after an hour's search.

    A checkpoint has no `kind` here, since its run reads it and refuses any other file.
    """
    if path is None:
        return
    if any(name is not None and _is_same_file(path, Path(name)) for name in inputs):
        raise InputError(f"writing {str(path)!r} would overwrite a file that this command needs")
    if path.is_dir():
        raise InputError(f"cannot write {str(path)!r}: it is a folder")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {str(path)!r}: there is no folder {str(path.parent)!r}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"cannot write {str(path)!r}: permission denied")
    if kind and (old := head(path)) and not re.match(kind.start, old):
        raise InputError(
            f"{str(path)!r} is not {kind.name}, and is left as it is: remove it, or choose "
            "another name"
        )


def write_fitted(path: Path, content: bytes, stop_reason: StopReason | None) -> Path:
    """Write a fit's model or report, and tell where: beside an older one if it was cut short."""
    if _would_lose(path, content, stop_reason):
        path = _free_name(path, "interrupted-")
    write_whole(path, [content])
    return path


def write_as_asked(
    path: Path, content: bytes, stop_reason: StopReason | None, tell: Callable[[str], None]
) -> None:
    """Write a model that was asked for as it stands. If it is unfinished, the older one moves."""
    if _would_lose(path, content, stop_reason):
        tell(f"This run did not finish, so the earlier model is kept as {set_aside(path)}.")
    write_whole(path, [content])


def set_aside(path: Path) -> Path:
    """Rename calls.csv to calls.1.csv, or to the first such name that is free."""
    file = path.resolve() if path.is_symlink() else path
    return file.rename(_free_name(file))


def head(path: Path) -> bytes:
    """Read the start of what a path holds. A pipe or a device holds nothing."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


@contextmanager
def locked(*paths: Path | None) -> Iterator[None]:
    """Keep other runs from these files. The system frees a lock when its process dies."""
    with ExitStack() as stack:
        for path in paths:
            if path and (path.is_file() or not path.exists()):
                _lock(path, stack)
        yield


def _lock(path: Path, stack: ExitStack) -> None:
    from filelock import FileLock, Timeout

    # The file itself cannot carry the lock, since saving or renaming puts another in its place.
    file = path.resolve()
    marker = file.with_name(f".{file.name}.lock")
    try:
        stack.enter_context(FileLock(marker, timeout=0))
    except Timeout:
        raise InputError(
            f"another run is using {str(path)!r}: wait for it to end, or choose another name"
        ) from None
    stack.callback(_remove, marker)  # while it is still held, which filelock allows for


def _remove(marker: Path) -> None:
    with suppress(OSError):  # on Windows it is filelock that removes it
        marker.unlink()


def _would_lose(path: Path, content: bytes, stop_reason: StopReason | None) -> bool:
    """An unfinished result may replace only itself, or a snapshot of a run that was going on."""
    old = head(path) if stop_reason in UNFINISHED else b""
    return old not in (b"", content[:HEAD_BYTES]) and b'"stop_reason":null' not in old


def _free_name(path: Path, label: str = "") -> Path:
    names = (path.with_suffix(f".{label}{number}{path.suffix}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _is_same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.is_file() and one.samefile(other)
    return one.resolve() == other.resolve()
