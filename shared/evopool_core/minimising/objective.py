"""A user's objective: finding it by name, telling its versions apart, and sending it elsewhere."""

import hashlib
import importlib
import importlib.util
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import cloudpickle

from evopool_core.errors import InputError
from evopool_core.minimising.calls import Caller, exception_text, shown_cause
from evopool_core.minimising.command import Command

NAME_PATTERN = r"^\w[\w.-]*:[\w.]+$"
VERSION_PATTERN = r"^([0-9a-f]{12}){1,2}$"


@dataclass(frozen=True)
class Reference:
    """A function by name. Its module is looked for in `folder`, and then as Python does."""

    module: str
    function: str
    folder: Path

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read MODULE:FUNCTION or FILE.py:FUNCTION."""
        module, _, function = text.rpartition(":")
        folder = Path.cwd()
        if module.endswith(".py"):
            file = Path(module).absolute()
            if not file.is_file():
                raise InputError(f"there is no file {module!r}")
            module, folder = file.stem, file.parent
        if not re.fullmatch(NAME_PATTERN, f"{module}:{function}"):
            raise InputError(
                f"write the objective as MODULE:FUNCTION or FILE.py:FUNCTION, not {text!r}"
            )
        return cls(module, function, folder)

    @property
    def name(self) -> str:
        """What a cluster knows it by."""
        return f"{self.module}:{self.function}"

    def version(self) -> str | None:
        """Hash the module's file without running it, if it is on this machine."""
        try:
            with _first_on_path(self.folder), redirect_stdout(sys.stderr):  # its packages do run
                spec = importlib.util.find_spec(self.module)
        except Exception:
            return None
        return file_version(spec.origin if spec.has_location else None) if spec else None

    def load(self) -> Callable[..., Any]:
        if sys.path[:1] != [str(self.folder)]:  # for good, since a call may import more
            sys.path.insert(0, str(self.folder))
        try:
            module = importlib.import_module(self.module)
        except (Exception, SystemExit) as error:
            message = f"cannot import {self.module}: {exception_text(error)}"
            raise InputError(message) from shown_cause(error)
        place, wanted = getattr(module, "__file__", None), self.folder / f"{self.module}.py"
        if wanted.is_file() and not (place and wanted.samefile(place)):
            raise InputError(f"Python has another module named {self.module}: rename {wanted}")
        try:
            function: Callable[..., Any] = attrgetter(self.function)(module)
        except AttributeError:
            raise InputError(f"{place or self.module} has no function {self.function!r}") from None
        if not callable(function):
            raise InputError(f"{self.name} is not a function")
        return function


@dataclass(frozen=True)
class Objective:
    """It pickles even if the function is a lambda, a closure, or a script's or a notebook's."""

    function: Callable[..., Any] | Reference
    args: tuple[Any, ...] = ()

    @property
    def name(self) -> str:
        if isinstance(self.function, Reference | Command):
            return self.function.name
        named = self.function if hasattr(self.function, "__qualname__") else type(self.function)
        return f"{named.__module__}:{named.__qualname__}"

    def load(self, scratch_parent: Path | None = None) -> Caller:
        return Caller(self._loaded(), self.args, scratch_parent)

    def _loaded(self) -> Callable[..., Any]:
        function = self.function
        return function.load() if isinstance(function, Reference | Command) else function

    def loaded_version(self) -> str:
        """It is `Reference.version` and, if another module defines the function, that one's."""
        if isinstance(function := self._loaded(), Command):
            return function.version()
        modules = dict.fromkeys([self.name.partition(":")[0], getattr(function, "__module__", "")])
        return "".join(file_version(getattr(sys.modules.get(m), "__file__", None)) for m in modules)

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _unpickled, (cloudpickle.dumps((self.function, self.args)),)
        except Exception as error:
            raise InputError(
                f"the objective cannot be sent to another process ({error}): create that object "
                "inside the function, or use executor=ThreadPoolExecutor(N)"
            ) from error


def file_version(file: str | None) -> str:
    """Line ends do not count, since a checkout may change them."""
    content = Path(file).read_bytes() if file and Path(file).is_file() else b""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]


def _unpickled(content: bytes) -> Objective:
    return Objective(*pickle.loads(content))


@contextmanager
def _first_on_path(folder: Path) -> Iterator[None]:
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
