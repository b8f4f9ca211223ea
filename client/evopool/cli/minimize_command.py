"""The options of `minimize`. Its code is imported only when it runs."""

import re
from collections.abc import Sequence
from pathlib import Path

from evopool.cli.commands import Subcommands, count, jobs, lazily

_TAKE_NUMBERS = ("--target-range", "--bounds", "--x0", "--target")


def add_command(subcommands: Subcommands) -> None:
    about = "find the least value of a costly function or program, in few calls"
    minimize = subcommands.add_parser(
        "minimize",
        help=about,
        description=about,
        usage="%(prog)s (MODULE:FUNCTION | --command TEXT) --bounds RANGES [options]",
    )
    minimize.set_defaults(run=lazily("minimize", "minimize"))
    minimize.add_argument(
        "objective",
        nargs="?",
        metavar="MODULE:FUNCTION",
        help="takes a 1-D array and returns a number; also FILE.py:FUNCTION",
    )

    add = minimize.add_argument_group("the objective").add_argument
    add(
        "--command",
        metavar="TEXT",
        help="a program whose last line is the value, as in 'sim {a} {b}'",
    )
    add(
        "--by-name", action="store_true", help="call the function with a keyword for each parameter"
    )
    add("--residuals", action="store_true", help="it returns a vector: minimise its sum of squares")
    add("--maximize", action="store_true", help="look for the greatest value")
    add("--noisy", choices=["yes", "no"], help="whether calls vary (default: one repeat finds out)")
    add(
        "--constraint",
        dest="constraints",
        metavar="TEXT",
        action="append",
        default=[],
        help="such as 'a + b <= 1', or 'stress <= 250' for an output; may be repeated",
    )

    add = minimize.add_argument_group("parameters").add_argument
    add(
        "--bounds",
        metavar="RANGES",
        required=True,
        help="[NAME=]LOW:HIGH[:log|:int|:step=S] or NAME=choice:A:B for each parameter, as in "
        "-5:5,k=0.01:10:log,n=1:8:int",
    )
    add("--dimensions", metavar="N", type=int, help="repeat a single range this many times")
    add("--x0", metavar="LIST", help="the point to evaluate first, as in 1,0.5,3 or k=0.5,n=3")
    add("--known", metavar="FILE", help="earlier calls: a log, or a table with a column 'value'")

    add = minimize.add_argument_group("search").add_argument
    add("--evaluations", metavar="N", type=count, help="calls (default: 1,000 for each parameter)")
    add("--seconds", metavar="S", type=float, help="budget in wall time")
    add("--target", metavar="VALUE", type=float, help="stop once a value is this good")
    add("--patience", metavar="N", type=count, help="stop after so many calls with no gain")
    add("--method", choices=["default", "code", "cbs-code"], default="default")
    add("--seed", metavar="N", type=int, default=0, help="seed of the search (default: 0)")

    add = minimize.add_argument_group("calls").add_argument
    add("--jobs", metavar="N", type=jobs, help="calls at a time, each in a process (default: 1)")
    add("--batch", metavar="N", type=int, help="points at a time (default: --jobs; 8 on a cluster)")
    add("--timeout", metavar="S", type=float, help="end a call after so long, as an error")
    add(
        "--on-error",
        choices=["stop", "skip"],
        default="stop",
        help="end the run at a call that fails (the default), or rank its point last",
    )

    add = minimize.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print the result as one JSON object")
    add("--log", metavar="FILE.csv", type=Path, help="write a row for each call")
    add(
        "--checkpoint", metavar="FILE", type=Path, help="keep the run here, and resume it from here"
    )
    add(
        "--same-objective",
        action="store_true",
        help="resume the checkpoint unchecked: after a harmless edit",
    )

    add = minimize.add_argument_group("on a cluster").add_argument
    add("--url", help="the store that runs it (default: $EVOPOOL_URL, or else this machine)")
    add("--name", help="a name for the run")
    add("--detach", action="store_true", help="print the run's id, and return at once")


def attach_negative_values(words: Sequence[str]) -> list[str]:
    """Make `--bounds=-5:5` of `--bounds -5:5`, whose value argparse would take for an option."""
    joined: list[str] = []
    for word in words:
        is_number = re.match(r"-([\d.]|inf)", word)
        if joined and (is_number if joined[-1] in _TAKE_NUMBERS else joined[-1] == "--constraint"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
