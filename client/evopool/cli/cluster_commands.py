"""The options of the commands that start a cluster or talk to one."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from evopool.cli.commands import Subcommands, add_result_options, count, lazily
from evopool_core.errors import InputError

DEFAULT_URL = "http://127.0.0.1:8000"


def cluster_url(given: str | None) -> str | None:
    return given or os.environ.get("EVOPOOL_URL") or None


def check_backend(url: str | None, arguments: argparse.Namespace) -> None:
    """Refuse the options that mean nothing where a new run will take place."""
    from evopool.progress import say

    if not url and (arguments.name or arguments.detach):
        raise InputError("--name and --detach are for runs on a cluster: add --url")
    if url and arguments.checkpoint:
        raise InputError("--checkpoint is for local runs: a cluster keeps its runs itself")
    if url and arguments.jobs:
        say("--jobs has no effect on a cluster, where all of its workers take part.")


def add_commands(subcommands: Subcommands) -> None:
    _add_up(subcommands)

    runs = _add_command(subcommands, "runs", "list the runs on a cluster", of_a_run=False)
    runs.add_argument("--json", action="store_true", help="print them as JSON")

    watch = _add_command(subcommands, "watch", "follow a run to its end and show its result")
    _add_outputs(watch)

    result = _add_command(subcommands, "result", "show a run's result: the best so far")
    result.add_argument("--wait", action="store_true", help="wait for the run to end")
    _add_outputs(result)

    _add_command(subcommands, "cancel", "stop a run and keep its best so far")

    extend = _add_command(subcommands, "extend", "let a run that has ended go on")
    extend.add_argument("--evaluations", metavar="N", type=count, help="this many more")
    extend.add_argument("--seconds", metavar="S", type=float, help="this much longer")

    _add_command(subcommands, "delete", "remove a run, and the data that only it uses")

    _add_copying(subcommands, "backup", "write the runs of a running `evopool up` to a new file")
    _add_copying(subcommands, "restore", "add the runs of a backup to a running `evopool up`")


def _add_command(
    subcommands: Subcommands, name: str, about: str, *, of_a_run: bool = True
) -> argparse.ArgumentParser:
    parser = subcommands.add_parser(name, help=about, description=about)
    parser.set_defaults(run=lazily("cluster", name))
    if of_a_run:
        parser.add_argument("id", metavar="RUN", help="the run's id, as `evopool runs` lists it")
    parser.add_argument("--url", help=f"the store (default: $EVOPOOL_URL, or {DEFAULT_URL})")
    return parser


def _add_outputs(parser: argparse.ArgumentParser) -> None:
    add_result_options(parser)
    parser.add_argument(
        "--log", metavar="FILE.csv", type=Path, help="write a row for each call of an objective"
    )


def _add_copying(subcommands: Subcommands, name: str, about: str) -> None:
    parser = subcommands.add_parser(name, help=about, description=about)
    parser.set_defaults(run=_unless_on_windows("copy_runs"), direction=name)
    parser.add_argument("file", metavar="FILE.zip", help="the backup")
    parser.add_argument("--data-dir", metavar="DIR", type=Path, help="as given to `evopool up`")


def _add_up(subcommands: Subcommands) -> None:
    about = "run a cluster on this machine: Redis, the store, the coordinator and workers"
    up = subcommands.add_parser("up", help=about, description=about)
    up.set_defaults(run=_unless_on_windows("up"))
    add = up.add_argument
    add("--workers", metavar="N", type=int, help="worker processes (default: one for each core)")
    add("--host", default="127.0.0.1", help="address; 0.0.0.0 lets other machines in")
    add("--port", type=int, default=8000, help="port (default: 8000)")
    add("--data-dir", metavar="DIR", type=Path, help="where runs are kept (default: per user)")
    add(
        "--objective",
        metavar="MODULE:FUNCTION",
        action="append",
        default=[],
        help="a function that the workers offer to `evopool minimize`",
    )
    add("--command", metavar="TEXT", action="append", default=[], help="a program that they offer")


def _unless_on_windows(function: str) -> Callable[[argparse.Namespace], int | None]:
    return _refuse_windows if sys.platform == "win32" else lazily("up", function)


def _refuse_windows(_: argparse.Namespace) -> None:
    raise InputError(
        "`evopool up` needs Linux or macOS. On Windows, use `docker compose up` or WSL"
    )
