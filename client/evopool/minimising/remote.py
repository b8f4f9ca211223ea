"""A minimisation on a cluster."""

import sys
from pathlib import Path

from evopool.minimising.log import CallLog
from evopool.progress import ProgressDisplay, Voice
from evopool.remote import Cluster
from evopool_core.errors import InputError
from evopool_core.minimising.command import Command
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import COPIES_REPEAT, Minimum
from evopool_core.protocol.messages import RunStatus


def start_minimising(
    cluster: Cluster,
    objective: Reference | Command,
    request: MinimiseRequest,
    name: str | None = None,
) -> RunStatus:
    """If the objective's file is on this machine, only workers with that version take part."""
    which = {"name": name}
    if isinstance(objective, Reference):
        which |= {"objective": objective.name, "objective_version": objective.version()}
    return cluster.store.start(request.model_dump(mode="json") | which)


def fetch_minimum(cluster: Cluster, status: RunStatus, log: Path | None, voice: Voice) -> Minimum:
    """Give the best so far. The cluster's own failure counts as the run's error."""
    minimum = Minimum.model_validate_json(cluster.store.result(status.id))
    if COPIES_REPEAT in minimum.warnings:  # as a local run does while it goes on
        voice.warn(COPIES_REPEAT)
    if log:
        columns = minimum.settings.keys() & {"bounds", "constraints", "residuals"}
        request = MinimiseRequest(**{key: minimum.settings[key] for key in columns})
        with CallLog(log, request, voice.tell) as rows:
            for call in cluster.store.calls(status.id):
                rows.write(
                    call.x, call.value, call.seconds, call.error or "", call.outputs, call.residuals
                )
    return minimum.stopped_by(status.error) if status.error else minimum


def minimise_remotely(
    url: str,
    objective: Objective,
    request: MinimiseRequest,
    log: Path | None,
    voice: Voice,
    display: ProgressDisplay | None,
) -> Minimum:
    reference, cluster = _reference(objective), Cluster(url, voice.warn)
    with cluster.store:
        # Workers may know the function by another name, such as that of a package that exports it.
        offered = sorted({name for each in cluster.store.workers() for name in each.objectives})
        aliases = [name for name in offered if _loaded(name) is objective.function]
        if aliases and reference.name not in offered:
            reference = Reference.parse(aliases[0])
        run = start_minimising(cluster, reference, request).id
        return fetch_minimum(cluster, cluster.follow_or_cancel(run, display), log, voice)


def _reference(objective: Objective) -> Reference:
    function, (module, _, name) = objective.function, objective.name.partition(":")
    if not objective.args:
        if isinstance(function, Reference):
            return function
        if _loaded(objective.name) is function and hasattr(home := sys.modules[module], "__file__"):
            place = home.__spec__.name if home.__spec__ else home.__file__  # a script has no spec
            return Reference.parse(f"{place}:{name}")
    raise InputError(
        "workers run only the objectives that they were started with, so with url, fun must be a "
        "function at the top level of a file, or its name as 'module:function', and take no args"
    )


def _loaded(name: str) -> object:
    """Look a name up without importing anything, since it may come from the store."""
    module, _, function = name.partition(":")
    return getattr(sys.modules.get(module), "__dict__", {}).get(function)
