"""The routes that workers use."""

import logging
from http import HTTPStatus
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Header, HTTPException, Path, Query, Request, Response
from msgspec import msgpack

from evopool_core import __version__
from evopool_core.errors import InvalidResultError
from evopool_core.kinds.registry import KINDS
from evopool_core.pool.budget import check_spending
from evopool_core.pool.tasks import Result, Task
from evopool_core.process import event
from evopool_core.protocol.messages import (
    HASH_PATTERN,
    LEASE_PATTERN,
    MSGPACK,
    VERSION_HEADER,
    WORKER_PATTERN,
    Lease,
    LeaseId,
    LeaseRequest,
    Renewal,
    TaskFailure,
    WorkerStatus,
)
from evopool_services.api.context import BYTES_BODY, Store, TheStore
from evopool_services.api.errors import no_such
from evopool_services.storage.leases import Grant, OpenTask

MOST_LATE_EVALUATIONS = 2**32  # the task of a late result is gone, and its allowance with it

router = APIRouter(prefix="/v1", tags=["workers"])
log = logging.getLogger(__name__)

LeaseName = Annotated[str, Path(alias="id", pattern=LEASE_PATTERN)]
Version = Annotated[str, Header(alias=VERSION_HEADER, max_length=100, examples=[__version__])]
_LEASE_OR_NONE: dict[int | str, dict[str, Any]] = {
    200: {"description": "A lease: its id, its data's hash and a task", "content": {MSGPACK: {}}},
    204: {"description": "No task"},
}


@router.post("/leases", response_class=Response, responses=_LEASE_OR_NONE)
async def lease_task(
    asking: LeaseRequest, version: Version, request: Request, store: TheStore
) -> Response:
    """Wait a few seconds for a task. A worker that holds one gets the same one again."""
    _check_version(version, asking.worker)
    return _lease_response(await store.dispatcher.lease(asking, request.is_disconnected))


@router.post(
    "/leases/{id}/result",
    response_class=Response,
    responses=_LEASE_OR_NONE,
    openapi_extra=BYTES_BODY,
)
async def push_result(
    name: LeaseName,
    version: Version,
    request: Request,
    store: TheStore,
    take_next: Annotated[bool, Query(alias="next", description="Lease another task.")] = False,
) -> Response:
    """Push a result, in MessagePack. The first valid result wins, even after its lease ran out."""
    lease, body, leases = LeaseId.parse(name), await request.body(), store.storage.leases
    _check_version(version, lease.worker)
    task = await leases.open_task(lease)
    try:
        spent = _checked_result(body, lease, task).spent
    except InvalidResultError as error:
        await _fail(store, lease, f"worker {lease.worker} pushed an invalid result: {error}")
        raise
    is_first, grant = await leases.push(lease, spent, body if task else None, take_next=take_next)
    log.debug(event("result_pushed", lease=lease, evaluations=spent, first=is_first))
    return _lease_response(grant)


@router.post("/leases/{id}/renew")
async def renew_lease(name: LeaseName, store: TheStore) -> Renewal:
    """Keep a task for longer."""
    return Renewal(wanted=await store.storage.leases.renew(LeaseId.parse(name)))


@router.post("/leases/{id}/failure", status_code=HTTPStatus.NO_CONTENT)
async def report_failure(name: LeaseName, failure: TaskFailure, store: TheStore) -> None:
    """Give a task up. After five failures in a row its run fails, with the reason."""
    lease = LeaseId.parse(name)
    await _fail(store, lease, f"worker {lease.worker} met {failure.reason}")


@router.get("/prepared/{hash}", response_class=Response)
async def prepared_data(
    digest: Annotated[str, Path(alias="hash", pattern=HASH_PATTERN)], store: TheStore
) -> Response:
    """A run's training data or objective, in the binary form that workers cache."""
    data = await store.storage.blobs.get("prepared", digest)
    if data is None:
        raise no_such("prepared data", digest)
    return Response(data, media_type="application/octet-stream")


@router.get("/workers")
async def list_workers(store: TheStore) -> list[WorkerStatus]:
    """Who is connected, what each offers and holds, and how fast it works."""
    return await store.storage.leases.workers()


@router.delete("/workers/{name}", status_code=HTTPStatus.NO_CONTENT)
async def leave(name: Annotated[str, Path(pattern=WORKER_PATTERN)], store: TheStore) -> None:
    """A worker says goodbye and hands its task back."""
    await store.storage.leases.leave(name)
    log.info(event("worker_left", worker=name))


def _check_version(version: str, worker: str) -> None:
    if version != __version__:
        log.warning(event("worker_refused", worker=worker, version=version))
        raise HTTPException(
            HTTPStatus.CONFLICT,
            f"the worker runs evopool {version} and the store runs {__version__}; install the "
            "same version on both",
        )


def _checked_result(body: bytes, lease: LeaseId, stored: OpenTask | None) -> Result:
    try:
        result = msgpack.decode(body, type=Result)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise InvalidResultError(f"the body is not a result: {error}") from None
    if result.number != lease.task:
        raise InvalidResultError(f"the result is for task {result.number}, not {lease.task}")
    if stored is None:
        check_spending(MOST_LATE_EVALUATIONS, result.spent)
    else:
        task = msgpack.decode(stored.task, type=Task)
        check_spending(task.allowance, result.spent)
        KINDS[stored.kind].check_result(task, result)
    return result


async def _fail(store: Store, lease: LeaseId, reason: str) -> None:
    log.warning(event("task_failed", run=lease.run, task=lease.task, reason=reason))
    if await store.storage.leases.fail(lease, reason):
        log.error(event("run_failed", run=lease.run, task=lease.task))


def _lease_response(grant: Grant | None) -> Response:
    if grant is None:
        return Response(status_code=HTTPStatus.NO_CONTENT)
    if grant.second_copy:
        log.info(event("second_copy", lease=grant.lease))
    log.debug(event("task_leased", lease=grant.lease))
    lease = Lease(str(grant.lease), grant.kind, grant.prepared, msgspec.Raw(grant.task))
    return Response(msgpack.encode(lease), media_type=MSGPACK)
