"""From what storage has on a run to what users are told."""

from datetime import UTC, datetime

from msgspec import msgpack

from evopool_core.errors import option
from evopool_core.minimising.problem import idleness_advice
from evopool_core.pool.pool import Ledger
from evopool_core.protocol.messages import Extension, Headline, LeastValue, RunStatus
from evopool_services.spec import Spec
from evopool_services.storage.offers import Need
from evopool_services.storage.runs import Census, RunRecord

SPECIES_PER_WORKER = 4  # with fewer, workers wait for a slow task's turn to merge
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
        best=(Headline if spec.kind == "formulas" else LeastValue).model_validate_json(
            record.headline
        ),
        stop_reason=None if is_running else ledger.stop_reason,
        error=record.error,
        notice=_notice(record, spec, census) if is_running else None,
        repeated_tasks=record.repeated_tasks,
        repeated_evaluations=record.repeated_evaluations,
    )


def _notice(record: RunRecord, spec: Spec, census: Census) -> str | None:
    if census.out_of_memory:
        return "Redis is out of memory. The run goes on once there is room: delete old runs."
    if not census.coordinators:
        return "No coordinator is running. The run goes on when `evopool-coordinator` starts."
    if record.cancelling:
        return None
    if record.need.objective:
        return _offer_notice(record.need, spec, census)
    if not census.workers:
        return "No worker is connected. The run goes on when one comes: `evopool-worker --url URL`."
    if census.live_runs == 1 and spec.species < 2 * census.workers and census.workers > 1:
        return (
            f"{spec.species} species cannot keep {census.workers} workers busy. A run started with "
            f"{option('species', SPECIES_PER_WORKER * census.workers)} can."
        )
    return None


def _offer_notice(need: Need, spec: Spec, census: Census) -> str | None:
    versions = [version for objective, version in census.offers if objective == need.objective]
    if not versions:
        others = ", ".join(sorted({offer.objective for offer in census.offers})[:MOST_NAMED])
        return (
            f"No worker offers {need.objective}{others and f', only {others}'}. The run goes on "
            f"when one comes: `evopool-worker --url URL --objective {need.objective}`."
        )
    refused = [version for version in versions if not version.startswith(need.version)]
    if not refused:
        return idleness_advice(spec.batch, len(versions)) if census.live_runs == 1 else None
    return (
        f"{len(refused)} of {len(versions)} workers that offer {need.objective} are refused: their "
        f"file has the version {refused[0]}, and the run's has {need.version}. Restart them with "
        "the run's file."
    )
