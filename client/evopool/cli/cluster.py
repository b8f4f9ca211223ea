"""The commands that talk to a cluster."""

import json
import re
import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from evopool.cli.cluster_commands import DEFAULT_URL, cluster_url
from evopool.cli.minimum import deliver_minimum
from evopool.display import print_result
from evopool.minimising.log import claimed
from evopool.minimising.remote import fetch_minimum, start_minimising
from evopool.outputs import MODEL, check_writable, write_as_asked
from evopool.progress import ProgressDisplay, Voice, say
from evopool.remote import Cluster, require_success
from evopool_core.checking import first_problem
from evopool_core.errors import InputError, printable
from evopool_core.minimising.command import Command
from evopool_core.minimising.objective import Reference
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.protocol.messages import RUN_PATTERN, Extension, RunStatus
from evopool_core.regression.data.dataset import Dataset
from evopool_core.regression.model import Model
from evopool_core.regression.search.request import FitRequest
from evopool_core.report.wording import error_text

DETACHED = 130  # what a shell expects after Ctrl-C


def fit_on_cluster(
    url: str,
    dataset: Dataset,
    request: FitRequest,
    seconds_used: float,
    arguments: Namespace,
    deliver: Callable[[Model], None],
) -> int:
    with _cluster(url) as cluster:
        status = cluster.start(dataset, request, arguments.name, seconds_used)
        if arguments.detach:
            return _detach(cluster, status, arguments)
        if not (ended := _follow(cluster, status, is_new=True)):
            return DETACHED
        require_success(ended)
        deliver(cluster.model(status.id))
    return 0


def minimise_on_cluster(
    url: str, objective: Reference | Command, request: MinimiseRequest, arguments: Namespace
) -> int:
    with _cluster(url) as cluster:
        status = start_minimising(cluster, objective, request, arguments.name)
        if arguments.detach:
            return _detach(cluster, status, arguments)
        if not (ended := _follow(cluster, status, is_new=True)):
            return DETACHED
        return _deliver(cluster, ended, arguments)


def runs(arguments: Namespace) -> None:
    with _cluster(arguments.url) as cluster:
        statuses = list(cluster.store.runs())
    if arguments.json:
        print(json.dumps([status.model_dump(mode="json") for status in statuses], indent=2))
    elif statuses:
        print(_runs_table(statuses))
    else:
        say("There are no runs yet.")


def watch(arguments: Namespace) -> int:
    with claimed(arguments.log), _cluster(arguments.url) as cluster:
        if not (ended := _follow(cluster, _status_for_output(cluster, arguments))):
            return DETACHED
        if ended.kind == "formulas":
            require_success(ended)
        return _deliver(cluster, ended, arguments)


def result(arguments: Namespace) -> int:
    if arguments.wait:
        return watch(arguments)
    with claimed(arguments.log), _cluster(arguments.url) as cluster:
        return _deliver(cluster, _status_for_output(cluster, arguments), arguments)


def cancel(arguments: Namespace) -> None:
    with _cluster(arguments.url) as cluster:
        status = cluster.store.cancel(_run_id(arguments))
    if status.state == "running":
        say(f"Run {status.id} is being cancelled. {status.notice or ''}".strip())
    else:
        say(f"Run {status.id} is {status.state}, after {status.evaluations:,} evaluations.")


def extend(arguments: Namespace) -> None:
    try:
        extension = Extension(evaluations=arguments.evaluations, seconds=arguments.seconds)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None
    with _cluster(arguments.url) as cluster:
        _announce(cluster, cluster.store.extend(_run_id(arguments), extension))


def delete(arguments: Namespace) -> None:
    with _cluster(arguments.url) as cluster:
        run = cluster.store.status(_run_id(arguments)).id  # a mistyped id is worth an error
        cluster.store.delete(run)
    say(f"Deleted run {run}.")


@contextmanager
def _cluster(url: str | None) -> Iterator[Cluster]:
    cluster = Cluster(cluster_url(url) or DEFAULT_URL, say)
    with cluster.store:
        yield cluster


def _run_id(arguments: Namespace) -> str:
    run: str = arguments.id
    if not re.fullmatch(RUN_PATTERN, run):
        raise InputError(f"there is no run {run!r}: `evopool runs` lists the ids")
    return run


def _status_for_output(cluster: Cluster, arguments: Namespace) -> RunStatus:
    """Look a run up, and refuse now the files that it could not be written to."""
    check_writable(arguments.out, MODEL)
    status = cluster.store.status(_run_id(arguments))
    if status.kind == "minimising" and arguments.out:
        raise InputError(f"run {status.id} minimises a function, so it has no model for --out")
    if status.kind == "formulas" and arguments.log:
        raise InputError(f"run {status.id} fits formulas, so it has no calls for --log")
    return status


def _deliver(cluster: Cluster, status: RunStatus, arguments: Namespace) -> int:
    if status.kind == "minimising":
        return deliver_minimum(fetch_minimum(cluster, status, arguments.log, Voice()), arguments)
    model = cluster.model(status.id)
    try:
        if arguments.out:
            write_as_asked(arguments.out, model.to_json(), model.result.stop_reason, say)
    finally:
        print_result(model, as_json=arguments.json)
    if arguments.out:
        say(f"Saved the model in {arguments.out}.")
    if status.error:
        say(f"This is the best so far of a run that failed: {status.error}.")
    return 1 if status.error else 0


def _detach(cluster: Cluster, status: RunStatus, arguments: Namespace) -> int:
    _announce(cluster, status)
    print(status.model_dump_json(indent=2) if arguments.json else status.id)
    return 0


def _follow(cluster: Cluster, status: RunStatus, *, is_new: bool = False) -> RunStatus | None:
    """Give the run's status at its end, or None if the user detaches."""
    run = status.id
    try:
        if is_new:
            say(f"Started run {run} on {cluster.store.url}.")
        measure = "RMSE" if getattr(status.best, "train_log_loss", None) is None else "log loss"
        with ProgressDisplay(measure if status.kind == "formulas" else "value") as display:
            return cluster.follow(run, display)
    except KeyboardInterrupt:
        say(f"\nDetached; the run goes on. To come back: {_command(cluster, 'watch', run)}")
        say(f"To stop it: {_command(cluster, 'cancel', run)}")
        return None


def _announce(cluster: Cluster, status: RunStatus) -> None:
    say(f"Run {status.id} is under way. To follow it: {_command(cluster, 'watch', status.id)}")
    if status.notice:
        say(status.notice)


def _command(cluster: Cluster, name: str, run: str) -> str:
    return shlex.join(["evopool", name, run, "--url", cluster.store.url])


def _runs_table(statuses: list[RunStatus]) -> str:
    def row(*cells: str) -> str:
        return "{:12}  {:9}  {:16}  {:>14}  {:>14}  {:>10}  {}".format(*cells).rstrip()

    lines = [row("id", "state", "started", "evaluations", "budget", "best", "name")]
    for run in statuses:
        started = run.created.astimezone().strftime("%Y-%m-%d %H:%M")
        budget = f"{run.budget:,}" if run.budget else f"{run.time_limit:,.1f} s"
        error = "" if run.best.error is None else error_text(run.best.error)
        name = printable(run.name or run.objective or "")
        lines.append(row(run.id, run.state, started, f"{run.evaluations:,}", budget, error, name))
    return "\n".join(lines)
