"""`evopool fit`."""

import csv
import time
from argparse import Namespace
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from evopool.cli.cluster_commands import check_backend, cluster_url
from evopool.cli.files import read_content
from evopool.display import print_result, summary_text
from evopool.outputs import MODEL, REPORT, check_writable, locked, write_fitted
from evopool.progress import ProgressDisplay, say
from evopool_core.errors import InputError
from evopool_core.pool.checkpoint import Checkpoint, CheckpointFile
from evopool_core.regression.data.dataset import Dataset, TableOptions, read_dataset, rules_for
from evopool_core.regression.model import Model
from evopool_core.regression.search.request import FitRequest, stored_request
from evopool_core.regression.validation.splits import default_folds
from evopool_core.regression.working_table import understood
from evopool_core.report.wording import measure_of
from evopool_core.tables import load_reader


def fit(arguments: Namespace) -> int:
    request, options = fit_request(arguments), table_options(arguments)
    url = cluster_url(arguments.url)
    check_backend(url, arguments)
    _check_outputs(arguments)
    with locked(arguments.checkpoint):
        file = CheckpointFile(arguments.checkpoint, say) if arguments.checkpoint else None
        earlier = file.load() if file else None
        dataset, seconds_used = _timed_reading(arguments.data, options, earlier)
        if arguments.folds is None:  # a run that is resumed keeps its own
            folds = (
                stored_request(earlier).folds if earlier else default_folds(dataset.observations)
            )
            request = request.model_copy(update={"folds": folds})
        say(summary_text(dataset.summary, understood(dataset.observations, request)))
        finish = partial(_deliver_fit, dataset=dataset, arguments=arguments)
        if url:
            from evopool.cli.cluster import fit_on_cluster

            return fit_on_cluster(url, dataset, request, seconds_used, arguments, finish)
        finish(_search(dataset, request, seconds_used, arguments, file, earlier))
    return 0


def _check_outputs(arguments: Namespace) -> None:
    if arguments.detach and arguments.out:
        raise InputError("--detach returns before there is a model: use `evopool result --out`")
    if arguments.detach and arguments.report:
        raise InputError("--detach returns before there is anything to report: leave one out")
    check_writable(arguments.checkpoint, None, arguments.data)
    check_writable(arguments.out, MODEL, arguments.data, arguments.checkpoint)
    check_writable(arguments.report, REPORT, arguments.data, arguments.checkpoint, arguments.out)


def _timed_reading(
    name: str, options: TableOptions, earlier: Checkpoint | None
) -> tuple[Dataset, float]:
    content = read_content(name)
    load_reader()
    started = time.monotonic()
    return read_dataset(content, options, rules_for(earlier)), time.monotonic() - started


def _search(
    dataset: Dataset,
    request: FitRequest,
    seconds_used: float,
    arguments: Namespace,
    file: CheckpointFile | None,
    earlier: Checkpoint | None,
) -> Model:
    from evopool.search import LocalSearch  # numba is slow to import, so bad input is told first

    search = LocalSearch(dataset, request, arguments.jobs, seconds_used, earlier)
    if earlier:
        search.set_total_budget()
        spent = search.pool.ledger.budget.spent
        say(f"Resuming {arguments.checkpoint} after {spent:,} evaluations.")
    with ProgressDisplay(measure_of(dataset.summary)) as display:
        return search.run(say, display, file)


def _deliver_fit(model: Model, dataset: Dataset, arguments: Namespace) -> None:
    """If one of the files or the output fails, as on a terminal that is gone, the rest are kept."""

    def write(done: str, path: Path, content: bytes) -> str:
        written = write_fitted(path, content, model.result.stop_reason)
        kept = "" if written == path else f" The run did not finish, so {path} is left as it was."
        return f"{done} {written}.{kept}"

    def report() -> None:
        from evopool_core.report.page import report_page

        say(
            write("Wrote the report to", arguments.report, report_page(model, dataset.observations))
        )

    with ExitStack() as afterwards:  # its steps run from the last to the first
        if arguments.report:
            afterwards.callback(report)
        try:
            if arguments.out:
                afterwards.callback(
                    say, write("Saved the model in", arguments.out, model.to_json())
                )
        finally:
            print_result(model, dataset.observations, as_json=arguments.json)


def fit_request(arguments: Namespace) -> FitRequest:
    return FitRequest.checked(
        evaluations=arguments.evaluations,
        seconds=arguments.seconds,
        seed=arguments.seed,
        species=arguments.species,
        preset=arguments.preset,
        settings=dict(arguments.set),
        functions=arguments.functions,
        define=arguments.define,
        form=arguments.form,
        no_nesting=arguments.no_nesting or (),
        start_from=arguments.start_from,
        max_size=arguments.max_size,
        loss=arguments.loss,
        prefer=arguments.prefer,
        folds=arguments.folds,
        increasing="\n".join(arguments.increasing),
        decreasing="\n".join(arguments.decreasing),
        target_range=arguments.target_range,
        domain="\n".join(arguments.domain),
        units="\n".join(arguments.units),
        target_unit=arguments.target_unit,
        known_constants="\n".join(arguments.constant),
    )


def table_options(arguments: Namespace) -> TableOptions:
    fields = {key: getattr(arguments, key) for key in TableOptions.model_fields}
    for key in (
        "columns",
        "categorical",
    ):  # lines of CSV, so that a name with a comma can be quoted
        if (names := fields.pop(key)) is not None:
            fields[key] = next(csv.reader(names.splitlines(), skipinitialspace=True), [])
    return TableOptions.checked(**fields)
