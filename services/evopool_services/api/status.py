"""From what storage has on a run to what users are told."""

import json
from datetime import UTC, datetime

from msgspec import msgpack

from evopool_core.kinds.kind import Spec
from evopool_core.kinds.registry import KINDS
from evopool_core.minimising.command import NAME_START
from evopool_core.pool.pool import Ledger
from evopool_core.protocol.messages import Extension, RunStatus
from evopool_services.storage.offers import Need
from evopool_services.storage.runs import Census, RunRecord

MOST_NAMED = 5


def run_status(record: RunRecord, census: Census) -> RunStatus:
    spec = Spec.model_validate_json(record.spec)
    ledger = msgpack.decode(record.ledger, type=Ledger)
    budget, time_limit = ledger.budget.limit, ledger.seconds
    if record.extension:
        more = Extension.model_validate_json(record.extension)
        budget = more.evaluations and ledger.budget.spent + more.evaluations
        time_limit = more.seconds and ledger.seconds_used + more.seconds
    is_running = record.state == "running"
    return RunStatus(
        id=record.id,
        kind=spec.kind,
        name=spec.name,
        dataset=spec.dataset,
        target=spec.target,
        objective=spec.objective,
        state=record.state,
        created=datetime.fromtimestamp(record.created_ms / 1000, UTC),
        evaluations=ledger.budget.spent,
        budget=budget,
        seconds=round(ledger.seconds_used, 3),
        time_limit=time_limit,
        species=spec.species,
        tasks=ledger.merged,
        workers=record.workers if is_running else 0,
        best=json.loads(record.headline),
        stop_reason=None if is_running else ledger.stop_reason,
        cancelling=is_running and record.cancelling,
        error=record.error,
        notice=_notice(record, spec, census) if is_running else None,
        repeated_tasks=record.repeated_tasks,
        repeated_evaluations=record.repeated_evaluations,
    )


def _notice(record: RunRecord, spec: Spec, census: Census) -> str | None:
    if census.out_of_memory:
        return "Redis is out of memory. The run goes on once there is room: delete old runs."
    if not census.coordinators:
        outlook = "ends" if record.cancelling else "goes on"
        return f"No coordinator is running. The run {outlook} when `evopool-coordinator` starts."
    if record.cancelling:
        return None
    need = record.need
    if need.objective and (notice := _offer_notice(need, census)):
        return notice
    if not census.workers:
        return "No worker is connected. The run goes on when one comes: `evopool-worker --url URL`."
    offering = sum(offer.objective == need.objective for offer in census.offers)
    workers = offering if need.objective else census.workers
    return KINDS[spec.kind].idleness_advice(spec, workers) if census.live_runs == 1 else None


def _offer_notice(need: Need, census: Census) -> str | None:
    versions = [version for objective, version in census.offers if objective == need.objective]
    if not versions:
        others = ", ".join(sorted({offer.objective for offer in census.offers})[:MOST_NAMED])
        if need.objective.startswith(NAME_START):
            return (
                "No worker offers this command. The run goes on when one comes with the very same "
                "text: `evopool-worker --url URL --command TEXT`."
            )
        return (
            f"No worker offers {need.objective}{others and f', only {others}'}. The run goes on "
            f"when one comes: `evopool-worker --url URL --objective {need.objective}`."
        )
    refused = [version for version in versions if not version.startswith(need.version)]
    if not refused:
        return None
    return (
        f"{len(refused)} of {len(versions)} workers that offer {need.objective} are refused: their "
        f"file has the version {refused[0]}, and the run's has {need.version}. Restart them with "
        "the run's file."
    )
