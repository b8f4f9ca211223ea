"""A program as the objective. It is run without a shell, so no value is ever interpreted."""

import hashlib
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from evopool_core.errors import InputError, inert, option

NAME_START = "command:"
OWN_FIELDS = ("scratch", "call_seed")
LAST_LINES, LAST_BYTES = 40, 2**22  # that are kept of its error output, and read of its output
_FIELD = re.compile(r"\{\{([^{}]+)\}\}|\{([^\W\d]\w*)\}")  # `{{word}}` stands for `{word}`


class ProgramError(Exception):
    """Its text goes on from "the objective"."""

    def __init__(self, text: str, stderr: str) -> None:
        super().__init__(text)
        self.stderr = stderr


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        try:
            words = shlex.split(text, posix=sys.platform != "win32")
        except ValueError as error:
            raise InputError(f"{option('command')} cannot be read: {str(error).lower()}") from None
        if not words or _FIELD.search(words[0]):
            raise InputError(f"{option('command')} must begin with a program, as in 'sim {{a}}'")
        if special := {"|", ">", ">>", "<", "&&", "||", "2>&1"} & set(words):
            raise InputError(
                f"{option('command')} is run without a shell, so {min(special)} does nothing: "
                "put the steps in a script"
            )
        return cls(tuple(words))

    @property
    def name(self) -> str:
        """What a cluster knows it by. The text itself never reaches a worker."""
        return NAME_START + self.version()

    @property
    def fields(self) -> set[str]:
        return {found[2] for word in self.words for found in _FIELD.finditer(word) if found[2]}

    def version(self) -> str:
        return hashlib.sha256(json.dumps(self.words).encode()).hexdigest()[:24]

    def check_fields(self, names: Sequence[str], needed: Sequence[str]) -> None:
        if unknown := self.fields - {*names, *OWN_FIELDS}:
            raise InputError(
                f"{option('command')} has {{{min(unknown)}}}, which is none of the parameters "
                f"{', '.join(names)}. To pass such braces on, double them"
            )
        if unused := [name for name in needed if name not in self.fields]:
            raise InputError(f"{option('command')} lacks {{{unused[0]}}}, so that would do nothing")

    def load(self) -> Self:
        if not shutil.which(self.words[0]):
            raise InputError(
                f"there is no program {self.words[0]!r} that can be run. One in this folder needs "
                "./ before its name"
            )
        return self

    def __call__(self, /, **values: Any) -> Any:
        words = [_filled(word, values) for word in self.words]
        errors: deque[str] = deque(maxlen=LAST_LINES)
        with tempfile.TemporaryFile() as output:
            with subprocess.Popen(
                words,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                errors="replace",
            ) as program:
                for line in program.stderr or ():  # passed on at once, since a timeout may end all
                    errors.append(line)
                    print(inert(line), end="", file=sys.stderr)
            output.seek(max(0, output.seek(0, 2) - LAST_BYTES))
            lines = output.read().decode(errors="replace").strip().splitlines() or [""]
        if code := program.returncode:
            ending = (
                f"exited with code {code}"
                if code > 0
                else f"was ended by {signal.Signals(-code).name}"
            )
            raise ProgramError(ending, "".join(errors) or "\n".join(lines[-LAST_LINES:]))
        with suppress(ValueError, RecursionError):
            return json.loads(lines[-1])
        with suppress(ValueError):
            words = lines[-1].split("," if "," in lines[-1] else None)
            if numbers := [float(word) for word in words]:
                return numbers
        wrong = f"ended its output with {lines[-1][:100]!r}" if lines[-1] else "printed nothing"
        raise ProgramError(f"{wrong}, instead of a number", "".join(errors))


def _filled(word: str, values: Mapping[str, Any]) -> str:
    return _FIELD.sub(lambda found: str(values[found[2]]) if found[2] else f"{{{found[1]}}}", word)
