"""The store's HTTP API as Python calls. Every call is safe to repeat, and repeated in an outage."""

import itertools
import secrets
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, Protocol, Self

import httpx
from msgspec import msgpack

from evopool_core import __version__
from evopool_core.errors import SPELLING_HEADER, InputError, caller_spelling
from evopool_core.pool.tasks import Result
from evopool_core.protocol.access import client_token
from evopool_core.protocol.messages import (
    IDEMPOTENCY_HEADER,
    LEASE_WAIT_SECONDS,
    VERSION_HEADER,
    DatasetInfo,
    Extension,
    Lease,
    RunStatus,
    WorkerStatus,
    content_hash,
)
from evopool_core.protocol.minimising import CallRecord
from evopool_core.protocol.network import is_this_machine, proxy_for

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.05, 1.0
QUICK = httpx.Timeout(LEASE_WAIT_SECONDS + 7, connect=3)
SLOW = httpx.Timeout(600, connect=3)  # the store may have a large table to read
_TEMPORARY = {500, 503, 507}
_MOST_FAULTS = 3  # a store that is shutting down answers 500 once, and a bug does so for ever
_PAGE_SIZE = 200
_PIECE_BYTES = 2**18


class RefusedError(InputError):
    """The store will not do this, however often it is asked."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status


class StoreUnavailableError(ConnectionError):
    """The store did not do this for as long as the client was willing to wait."""


class OutageListener(Protocol):
    def began(self, cause: object) -> None: ...

    def ended(self) -> None: ...


class StoreClient:
    """Keeps its connection open. `patience_seconds` is how long an outage is sat out."""

    def __init__(
        self, url: str, patience_seconds: float, outage: OutageListener | None = None
    ) -> None:
        address = _address(url)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.patience_seconds = patience_seconds
        self._outage = outage
        self._http = httpx.Client(
            base_url=self.url,
            headers={
                SPELLING_HEADER: caller_spelling.get(),
                "Authorization": f"Bearer {client_token(address.host)}",
                VERSION_HEADER: __version__,
            },
            timeout=QUICK,
            trust_env=False,
            transport=_transport(address),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(self, content: bytes) -> DatasetInfo:
        answer = self.request("POST", "/v1/datasets", content=content, timeout=SLOW)
        return DatasetInfo.model_validate_json(answer.content)

    def start(self, fields: dict[str, Any]) -> RunStatus:
        return _status(self.request("POST", "/v1/runs", json=fields, headers=_once(), timeout=SLOW))

    def runs(self) -> Iterator[RunStatus]:
        """Go through all runs, the newest first."""
        return map(RunStatus.model_validate, self._pages("/v1/runs"))

    def status(self, run: str) -> RunStatus:
        return _status(self.request("GET", f"/v1/runs/{run}"))

    def result(self, run: str) -> bytes:
        return self.request("GET", f"/v1/runs/{run}/result").content

    def calls(self, run: str) -> Iterator[CallRecord]:
        return map(CallRecord.model_validate, self._pages(f"/v1/runs/{run}/calls"))

    def model(self, run: str) -> bytes:
        return self.request("GET", f"/v1/runs/{run}/model").content

    def pool(self, run: str) -> dict[str, bytes]:
        answer = self.request("GET", f"/v1/runs/{run}/pool", timeout=SLOW)
        return msgpack.decode(answer.content, type=dict[str, bytes])

    def cancel(self, run: str) -> RunStatus:
        return _status(self.request("POST", f"/v1/runs/{run}/cancel"))

    def extend(self, run: str, extension: Extension) -> RunStatus:
        path = f"/v1/runs/{run}/extend"
        return _status(self.request("POST", path, json=extension.model_dump(), headers=_once()))

    def delete(self, run: str) -> None:
        """See to it that there is no such run."""
        try:
            self.request("DELETE", f"/v1/runs/{run}")
        except RefusedError as error:
            if error.status != httpx.codes.NOT_FOUND:  # as it is when the first reply got lost
                raise

    def workers(self) -> list[WorkerStatus]:
        return list(map(WorkerStatus.model_validate, self.request("GET", "/v1/workers").json()))

    def sign_in_code(self) -> str:
        return str(self.request("POST", "/v1/sign-in-codes").json()["code"])

    def lease(self, worker: str, objectives: Mapping[str, str] | None = None) -> Lease | None:
        """Wait a few seconds for a task. `objectives` has the version of each that is offered."""
        asking = {"worker": worker, "objectives": objectives or {}}
        return _lease(self.request("POST", "/v1/leases", json=asking))

    def renew(self, lease: Lease) -> bool:
        """Keep a lease, or learn that its task needs no result any more."""
        return bool(self.request("POST", f"/v1/leases/{lease.id}/renew").json()["wanted"])

    def push(self, lease: Lease, result: Result, *, take_next: bool) -> Lease | None:
        """Hand a result in, and in the same breath take another task if one is waiting."""
        path = f"/v1/leases/{lease.id}/result{'?next=true' if take_next else ''}"
        return _lease(self.request("POST", path, content=msgpack.encode(result)))

    def give_up(self, lease: Lease, reason: str) -> None:
        self.request("POST", f"/v1/leases/{lease.id}/failure", json={"reason": reason[:1000]})

    def leave(self, worker: str) -> None:
        self.request("DELETE", f"/v1/workers/{worker}", timeout=self.patience_seconds)

    def prepared(self, digest: str) -> bytes:
        data = self.request("GET", f"/v1/prepared/{digest}", timeout=SLOW).content
        if content_hash(data) != digest:
            raise OSError(f"the data {digest} was damaged on its way from {self.url}")
        return data

    def request(
        self, method: str, path: str, content: bytes = b"", **options: Any
    ) -> httpx.Response:
        deadline, pause = time.monotonic() + self.patience_seconds, FIRST_PAUSE_SECONDS
        faults = 0
        if content:
            options["headers"] = {"Content-Length": str(len(content))} | options.get("headers", {})
        while True:
            options["content"] = _pieces(content) if content else None
            try:
                response = self._http.request(method, path, **options)
            except httpx.RequestError as error:
                cause = f"the store at {self.url} does not answer ({str(error) or 'timed out'})"
            else:
                if _is_final(response):
                    break
                cause = self._detail(response)
                faults += _is_the_stores(response) and response.status_code == 500
            if faults == _MOST_FAULTS or time.monotonic() + pause > deadline:
                raise StoreUnavailableError(cause)
            if self._outage:
                self._outage.began(cause)
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
        if self._outage:
            self._outage.ended()
        if not response.is_success:
            raise RefusedError(response.status_code, self._detail(response))
        return response

    def _pages(self, path: str) -> Iterator[Any]:
        for offset in itertools.count(0, _PAGE_SIZE):
            page = self.request("GET", path, params={"offset": offset, "limit": _PAGE_SIZE}).json()
            yield from page
            if len(page) < _PAGE_SIZE:
                return

    def _detail(self, response: httpx.Response) -> str:
        if _is_the_stores(response):
            with suppress(ValueError):
                return str(response.json()["detail"])
        return f"{self.url} answered {response.status_code}, and not as an evopool store does"


def _is_the_stores(response: httpx.Response) -> bool:
    return VERSION_HEADER in response.headers


def _is_final(response: httpx.Response) -> bool:
    """A proxy may say anything while the store is away. Only its limit on sizes will not pass."""
    if _is_the_stores(response):
        return response.status_code not in _TEMPORARY
    return response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE


def _pieces(content: bytes) -> Iterator[bytes]:
    """httpcore copies what is left of a piece after each write, which takes quadratic time."""
    return (content[at : at + _PIECE_BYTES] for at in range(0, len(content), _PIECE_BYTES))


def _transport(address: httpx.URL) -> httpx.HTTPTransport:
    is_secure = address.scheme == "https"
    proxy = proxy_for(address.scheme, address.host, address.port or (443 if is_secure else 80))
    if proxy and is_this_machine(address.host):  # the proxy would see the token for nothing
        proxy = None
    try:
        return httpx.HTTPTransport(verify=is_secure and _tls_context(), proxy=proxy)
    except ImportError:
        problem = "is a SOCKS proxy, which needs `pip install 'httpx[socks]'`"
    except (ValueError, httpx.InvalidURL):  # its text is not shown, since it may hold a password
        problem = "is not an http://, https:// or socks5:// URL"
    raise InputError(
        f"the proxy in {address.scheme.upper()}_PROXY or ALL_PROXY {problem}; to go without it, "
        f"add {address.host} to NO_PROXY"
    )


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or (address.port or 0) > 65535:
        raise InputError(f"{url!r} is not the URL of a store, such as http://localhost:8000")
    return address


@cache
def _tls_context() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _once() -> dict[str, str]:
    return {IDEMPOTENCY_HEADER: secrets.token_hex(16)}


def _status(response: httpx.Response) -> RunStatus:
    return RunStatus.model_validate_json(response.content)


def _lease(response: httpx.Response) -> Lease | None:
    return msgpack.decode(response.content, type=Lease) if response.content else None
