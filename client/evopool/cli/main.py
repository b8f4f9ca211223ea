"""The `evopool` program: its commands, and how errors become messages and exit codes."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from evopool.cli import cluster_commands, commands, minimize_command
from evopool_core import __version__
from evopool_core.errors import InputError, ObjectiveError, inert, options_spelled_as

BAD_INPUT, FAILURE, INTERRUPTED = 2, 1, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"evopool: {message} (see `{self.prog} --help`)\n")


def build_parser() -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = _Parser(
        prog="evopool",
        description="Find short, accurate formulas for a table, or minimise a costly function.",
    )
    parser.add_argument("--version", action="version", version=f"evopool {__version__}")
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    commands.add_commands(subcommands)
    minimize_command.add_command(subcommands)
    cluster_commands.add_commands(subcommands)
    return parser


def program() -> int:
    """Run `main` as a whole process, most of whose objects are made by imports and never die."""
    gc.set_threshold(50_000)
    code = main()
    gc.freeze()  # or the interpreter would go through them all on its way out
    return code


def main(argv: Sequence[str] | None = None) -> int:
    """Each command sets `run`: a function of the parsed arguments that may give an exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # results are UTF-8, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    words = minimize_command.attach_negative_values(sys.argv[1:] if argv is None else argv)
    arguments = build_parser().parse_args(words)
    try:
        with options_spelled_as("flag"):
            code = arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), BAD_INPUT)
    except KeyboardInterrupt:
        return _fail("interrupted", INTERRUPTED)
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILURE
    except (OSError, ObjectiveError) as error:
        return _fail(str(error), FAILURE)
    except MemoryError:
        return _fail("there is not enough memory for this table", FAILURE)
    return int(code or 0)


def _fail(message: str, code: int) -> int:
    print(f"evopool: {inert(message)}", file=sys.stderr)
    return code
