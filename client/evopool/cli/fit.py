"""`evopool fit`."""

import csv
import time
from argparse import Namespace

from evopool.cli.files import check_writable, read_bytes
from evopool.display import ProgressDisplay, print_result, say, summary_text
from evopool.search import LocalSearch
from evopool_core.files import write_whole
from evopool_core.regression.dataset import TableOptions, read_dataset
from evopool_core.regression.model import Model
from evopool_core.regression.request import FitRequest


def fit(arguments: Namespace) -> None:
    request, options = fit_request(arguments), table_options(arguments)
    check_writable(arguments.out, arguments.data)
    content = read_bytes(arguments.data)
    started = time.monotonic()
    dataset = read_dataset(content, options)
    del content
    say(summary_text(dataset.summary))
    search = LocalSearch(dataset, request, arguments.jobs, time.monotonic() - started, say)
    with ProgressDisplay() as display:
        model = search.run(display)
    deliver(model, arguments)


def deliver(model: Model, arguments: Namespace) -> None:
    """Act on `--out` and `--json`. If either the file or the output fails, the other is kept."""
    try:
        if arguments.out:
            write_whole(arguments.out, [model.to_json()])
    finally:
        print_result(model.result, as_json=arguments.json)
    if arguments.out:
        say(f"Saved the model in {arguments.out}.")


def fit_request(arguments: Namespace) -> FitRequest:
    return FitRequest.checked(
        evaluations=arguments.evaluations,
        seconds=arguments.seconds,
        seed=arguments.seed,
        species=arguments.species,
        preset=arguments.preset,
        settings=dict(arguments.set),
        functions=arguments.functions,
        max_size=arguments.max_size,
    )


def table_options(arguments: Namespace) -> TableOptions:
    listed = arguments.columns  # as a line of CSV, so that a name with a comma can be quoted
    return TableOptions.checked(
        target=arguments.target,
        columns=None if listed is None else next(csv.reader([listed], skipinitialspace=True)),
        drop=arguments.drop,
        test_size=arguments.test_size,
        split=arguments.split,
        split_seed=arguments.split_seed,
    )
