"""What a kind of run consists of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from evopool_core.minimising.workers import Processes
from evopool_core.pool.pool import Pool
from evopool_core.pool.problem import Evolver
from evopool_core.pool.tasks import Result, Task
from evopool_core.protocol.messages import Message

Fetch = Callable[[str], bytes]  # from the hash of an upload or of a run's input to its content


class Spec(Message):
    """What is fixed when a run starts. With its input, it is enough to build the pool anew."""

    kind: str
    name: str | None
    input: str  # the hash of the table as this run uses it, or of a minimisation's request
    dataset: str | None = None  # the upload
    target: str | None = None
    objective: str | None = None  # only workers that offer it get the run's tasks
    species: int = 0
    batch: int | None = None


class Report(NamedTuple):
    """The latest word on what a run has found, as JSON that is served as it is."""

    headline: bytes  # a status's `best`
    result: bytes
    model: bytes = b""
    error: str | None = None  # why the run has failed, if its own search says so

    @property
    def documents(self) -> tuple[bytes, bytes, bytes]:
        return self.headline, self.result, self.model


class Search(Protocol):
    @property
    def pool(self) -> Pool[Any]: ...

    def report(self) -> Report: ...


class NewRun(NamedTuple):
    spec: Spec
    input: bytes
    search: Search
    objective_version: str | None = None  # by default, that of the run's first worker


class Arrival(NamedTuple):
    """What the store knows when a run is asked for."""

    fetch: Fetch
    workers: int
    time: float  # by `time.monotonic`


@dataclass(frozen=True, kw_only=True)
class Kind:
    name: str  # it is stored, and shown in a run's status

    # For the store. `plan` raises `InputError`, and `check_result` raises `InvalidResultError`.
    request: type[BaseModel]  # the body that starts a run
    marks: tuple[str, ...]  # a body with any of these fields is of this kind
    plan: Callable[[Any, Arrival], NewRun]
    check_result: Callable[[Task, Result], object]
    result: type[BaseModel]
    history_point: type[BaseModel]  # made from the fields of the problem's `Progress`
    idleness_advice: Callable[[Spec, int], str | None]  # if so many workers cannot be kept busy

    # For the coordinator: from a stored spec to the search as it was before its first task.
    reopen: Callable[[bytes, Fetch], Search]

    # For a worker: from the problem's `data`, and the objectives that the worker offers.
    evolver: Callable[[bytes, Mapping[str, Processes]], Evolver]
