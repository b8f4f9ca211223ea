"""A minimisation on a cluster."""

from pathlib import Path

from evopool.minimising.log import CallLog
from evopool.progress import ProgressDisplay, warn
from evopool.remote import Cluster
from evopool_core.minimising.objective import Reference
from evopool_core.minimising.request import MinimiseRequest
from evopool_core.minimising.result import Minimum
from evopool_core.protocol.messages import RunStatus


def start_minimising(
    cluster: Cluster, objective: Reference, request: MinimiseRequest, name: str | None = None
) -> RunStatus:
    """If the objective's file is on this machine, only workers with that version take part."""
    which = {"objective": objective.name, "objective_version": objective.version(), "name": name}
    return cluster.store.start(request.model_dump(mode="json") | which)


def fetch_minimum(cluster: Cluster, status: RunStatus, log: Path | None) -> Minimum:
    """Give the best so far. The cluster's own failure counts as the run's error."""
    minimum = Minimum.model_validate_json(cluster.store.result(status.id))
    if log:
        space = MinimiseRequest(bounds=minimum.settings["bounds"]).space()
        with CallLog(log, space) as rows:
            for call in cluster.store.calls(status.id):
                rows.write(call.x, call.value, call.seconds, call.error or "")
    return minimum.stopped_by(status.error) if status.error else minimum


def minimise_remotely(
    url: str,
    objective: Reference,
    request: MinimiseRequest,
    log: Path | None,
    display: ProgressDisplay | None,
) -> Minimum:
    cluster = Cluster(url, warn)
    with cluster.store:
        run = start_minimising(cluster, objective, request).id
        return fetch_minimum(cluster, cluster.follow_or_cancel(run, display), log)
