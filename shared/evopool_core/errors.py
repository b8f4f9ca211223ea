"""The errors that callers tell apart, and how a message is worded for whoever reads it."""

import json
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal

Spelling = Literal["flag", "keyword", "field"]  # on the command line, in Python, and over HTTP
SPELLING_HEADER = "Evopool-Spelling"  # by which a client asks the store to speak as it does

caller_spelling = ContextVar[Spelling]("spelling", default="keyword")
# Where a flag is not named after its option.
_FLAGS = {"n_jobs": "jobs", "settings": "set", "known_constants": "constant"}
_REPEATED_FLAGS = {
    "define",
    "drop",
    "missing",
    "start_from",
}  # the other lists are joined by commas
# All control characters but tab and newline, lone surrogates, and overrides of text direction.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """The user's input cannot be used. The message names the cause and is shown as it is."""


class InvalidResultError(ValueError):
    """A worker's result is not one that its task could have given."""


class ObjectiveError(RuntimeError):
    """A minimisation has stopped because the objective raised, crashed or ran past its timeout."""

    result: Any = None  # the best so far, as `minimize` would have returned it
    x: Any = None  # the point of the call that failed, in a local run


@contextmanager
def options_spelled_as(spelling: Spelling) -> Iterator[None]:
    """Each interface does its work inside this, so that `option` knows who is calling."""
    token = caller_spelling.set(spelling)
    try:
        yield
    finally:
        caller_spelling.reset(token)


def option(name: str, value: Any = None) -> str:
    """Write an option, with its value if one is given, as the caller would type it.

    `option("max_size", 9)` is `--max-size 9`, `max_size=9` or `"max_size": 9`.
    """
    spelling = caller_spelling.get()
    if spelling == "flag":
        return _flag(name, value)
    if spelling == "keyword":
        return name if value is None else f"{name}={value!r}"
    if value is None:
        return f'"{name}"'
    return f'"{name}": {json.dumps(value, ensure_ascii=False)}'


def inert(text: str) -> str:
    """Write out the characters that a terminal would obey, as in `\\x1b[2J`."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _flag(name: str, value: Any) -> str:
    flag = "--" + _FLAGS.get(name, name).replace("_", "-")
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{key}={own}" for key, own in value.items()]
    words = list(map(str, value)) if isinstance(value, list) else [str(value)]
    return " ".join(
        flag + ("=" if word.startswith("-") else " ") + shlex.quote(word)
        for word in (words if name in _REPEATED_FLAGS else [",".join(words)])
    )
