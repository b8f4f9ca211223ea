"""The options of `fit`, `predict` and `export`. Their code is imported only when they run."""

import argparse
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TypeAlias

Subcommands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def lazily(module: str, function: str) -> Callable[[argparse.Namespace], int | None]:
    """Stand in for a function of a module under `evopool.cli`, until the command is run."""
    return lambda arguments: getattr(import_module(f"evopool.cli.{module}"), function)(arguments)


def add_commands(subcommands: Subcommands) -> None:
    _add_fit(subcommands)
    _add_predict(subcommands)
    _add_export(subcommands)


def add_result_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--out", type=Path, metavar="MODEL.json", help="save the model here")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")


def _add_fit(subcommands: Subcommands) -> None:
    about = "find formulas that predict one column of a table from the others"
    fit = subcommands.add_parser(
        "fit", help=about, description=about, usage="%(prog)s DATA [options]"
    )
    fit.set_defaults(run=lazily("fit", "fit"))
    _add_data(fit)

    add = fit.add_argument_group("columns and rows").add_argument
    add(
        "--target",
        metavar="COLUMN",
        action="append",
        help="the column to predict (default: the last); repeat it for a formula for each",
    )
    add("--classify", action="store_true", help="the target's numbers are classes, as texts are")
    add("--columns", metavar="LIST", help="use only these inputs, as in a,b,c")
    add("--drop", metavar="COLUMN", action="append", default=[], help="leave a column out")
    add(
        "--weights",
        metavar="COLUMN",
        help="multiply each row's squared error by this: 1/s**2 for a measurement error s",
    )
    add(
        "--group",
        metavar="COLUMN",
        help="the rows of one subject or specimen are fitted or held back together",
    )
    add("--categorical", metavar="LIST", help="columns whose numbers are labels, as in a,b")
    add(
        "--test-size",
        metavar="FRACTION",
        type=float,
        help="the share of rows held back for scoring (default: 0.25; none below 50 rows)",
    )
    add(
        "--split",
        choices=["random", "last"],
        help="which rows are held back (default: random, or last if they are in time order)",
    )
    add(
        "--split-seed", metavar="N", type=int, default=0, help="seed of a random split (default: 0)"
    )

    add(
        "--folds",
        metavar="K",
        type=int,
        help="cross-validate the whole search (default: 5 from 20 to 49 rows, and else 0 for none)",
    )

    add = fit.add_argument_group("search").add_argument
    add(
        "--evaluations", metavar="N", type=count, help="budget in passes of a formula over the rows"
    )
    add("--seconds", metavar="S", type=float, help="budget in wall time")
    add("--seed", metavar="N", type=int, default=0, help="seed of the search (default: 0)")
    add("--jobs", metavar="N", type=jobs, help="threads to use (default: all cores)")
    add(
        "--loss",
        metavar="NAME",
        default="auto",
        help="squared, relative, robust, poisson, quantile:0.9, or a formula in the target y and "
        "the prediction p, as in 'abs(y - p)' (default: auto, which infers the noise)",
    )
    add(
        "--prefer",
        choices=["simple", "accurate"],
        default="simple",
        help="the formula that an expert would print (default), or the best predictor",
    )
    add("--functions", metavar="LIST", help="the functions to build from, as in '+,-,*,/,sqrt,exp'")
    add(
        "--define",
        metavar="TEXT",
        action="append",
        default=[],
        help="a function of your own for the search to use, as in 'bump(x)=exp(-x**2)'",
    )
    add(
        "--form",
        metavar="TEXT",
        help="the formula's outer shape, with constants to fit and holes f, g, h to search, as in "
        "'Vm[state]*conc/(K + conc)' or 'f(cement, water)*log(age) + c'",
    )
    add("--no-nesting", metavar="LIST", help="functions that may not occur inside one another")
    add(
        "--start-from",
        metavar="FORMULA",
        action="append",
        default=[],
        help="a formula for the search to start from, as in '2*a*sqrt(b)'",
    )
    add("--max-size", metavar="N", type=int, help="the most nodes that a formula may have")
    add("--species", metavar="N", type=int, help="species in the pool (default: by the budget)")
    add(
        "--preset",
        metavar="NAME",
        default="default",
        help="default, paper-neat-gp-ls, paper-neat-gp, paper-gp-ls or paper-gp",
    )
    add(
        "--set",
        metavar="KEY=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="change one setting of the preset, such as population_size",
    )

    add = fit.add_argument_group("shapes, which are proved over the whole domain").add_argument
    repeated = partial(add, action="append", default=[])
    repeated("--increasing", metavar="LIST", help="the prediction never falls with these columns")
    repeated("--decreasing", metavar="LIST", help="the prediction never rises with these columns")
    add("--target-range", metavar="LOW:HIGH", help="bounds on the prediction, as in 0:1 or 0:")
    repeated(
        "--domain",
        metavar="NAME=LOW:HIGH,...",
        help="where the formula will be used, and must be finite (default: the training ranges)",
    )

    add = fit.add_argument_group("units, with which every formula is consistent").add_argument
    repeated = partial(add, action="append", default=[])
    repeated("--units", metavar="NAME=UNIT,...", help="of inputs and target, as in d=mm,v=m/s")
    add("--target-unit", metavar="UNIT", help="another way to give the target's")
    repeated("--constant", metavar="NAME=VALUE", help="a known number, as in 'g=9.81 m/s**2'")

    output = fit.add_argument_group("output")
    add_result_options(output)
    output.add_argument(
        "--report", type=Path, metavar="FILE.html", help="write a page of charts about the fit"
    )
    output.add_argument(
        "--checkpoint", type=Path, metavar="FILE", help="keep the run here, and resume it from here"
    )

    add = fit.add_argument_group("on a cluster").add_argument
    add("--url", help="the store that runs it (default: $EVOPOOL_URL, or else this machine)")
    add("--name", help="a name for the run")
    add("--detach", action="store_true", help="print the run's id, and return at once")


def _add_predict(subcommands: Subcommands) -> None:
    about = "apply a saved model to a table, and write the predictions as CSV"
    predict = subcommands.add_parser("predict", help=about, description=about)
    predict.set_defaults(run=lazily("use", "predict"))
    _add_model(predict)
    _add_data(predict)
    predict.add_argument(
        "--interval",
        type=float,
        metavar="COVERAGE",
        help="add the ends of a range that holds this share of new rows, such as 0.9",
    )
    predict.add_argument("--out", type=Path, metavar="FILE", help="default: standard output")


def _add_export(subcommands: Subcommands) -> None:
    about = "print a saved model's formula for another tool"
    export = subcommands.add_parser("export", help=about, description=about)
    export.set_defaults(run=lazily("use", "export"))
    _add_model(export)
    export.add_argument(
        "--to",
        required=True,
        type=str.lower,
        choices=["sympy", "latex", "latex-exact", "latex-named", "mathml", "numpy", "c", "excel"],
    )


def _add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL.json", help="a file saved by `evopool fit --out`")
    parser.add_argument(
        "--size", type=int, metavar="N", help="take the front's formula of this size instead"
    )
    parser.add_argument("--target", metavar="COLUMN", help="of several targets, take only this one")


def _add_data(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", metavar="DATA", help="a text table, workbook or Parquet file; - is standard input"
    )
    add = parser.add_argument_group("reading the file").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet, by name or counted from 1")
    add(
        "--missing",
        metavar="WORD",
        action="append",
        default=[],
        help="a word or number that stands for a missing value",
    )
    add(
        "--decimal",
        metavar="MARK",
        choices=[".", ","],
        help="the decimal mark, if in doubt: . or ,",
    )
    add(
        "--delimiter",
        metavar="MARK",
        choices=[",", ";", "|", "tab", "space"],
        help="what separates the cells, if in doubt: , ; | tab or space",
    )


def count(text: str) -> int:
    """Read a whole number, also when it is written as 1e6."""
    value = float(text)
    if not value.is_integer():
        raise ValueError(text)
    return int(value)


def jobs(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise argparse.ArgumentTypeError(f"give a whole number from 1 up, not {text!r}")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write {text!r} as KEY=VALUE")
    return key.strip(), value.strip()
