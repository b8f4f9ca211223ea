"""The messages of the HTTP API. Users' ones are JSON; tasks and results travel as MessagePack."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal, NamedTuple, Self

import msgspec
from pydantic import BaseModel, ConfigDict, Field, model_validator

from evopool_core.minimising.objective import NAME_PATTERN, VERSION_PATTERN
from evopool_core.pool.budget import MAX_EVALUATIONS, MAX_SECONDS
from evopool_core.pool.problem import StopReason

LEASE_SECONDS = 6.0
RENEW_SECONDS = 1.5
LEASE_WAIT_SECONDS = 3.0  # how long the store keeps an idle worker's request open
MOST_OBJECTIVES = 100  # that one worker offers

VERSION_HEADER = "Evopool-Version"
IDEMPOTENCY_HEADER = "Idempotency-Key"
MSGPACK = "application/msgpack"

HASH_PATTERN = r"^[0-9a-f]{64}$"
_RUN, _WORKER = r"[0-9a-f]{12}", r"[A-Za-z0-9_-]{1,100}"
RUN_PATTERN, WORKER_PATTERN = f"^{_RUN}$", f"^{_WORKER}$"
LEASE_PATTERN = rf"^{_RUN}\.[0-9]{{1,13}}\.{_WORKER}$"

RunState = Literal["running", "finished", "cancelled", "failed"]
ObjectiveName = Annotated[str, Field(pattern=NAME_PATTERN, max_length=400, examples=["model:cost"])]
ObjectiveVersion = Annotated[str, Field(pattern=VERSION_PATTERN)]


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Request(Message):
    model_config = ConfigDict(extra="forbid", defer_build=False)  # FastAPI warns of a deferred body


class Error(Message):
    detail: str
    field: str | None = Field(None, description="The request's field at fault, if that is known.")


class DatasetInfo(Message):
    id: str = Field(description="The SHA-256 of the upload.")
    rows: int
    columns: tuple[str, ...]


class Headline(Message):
    """The chosen formula so far, rescored by the coordinator."""

    formula: str
    size: int
    train_rmse: float | None
    test_rmse: float | None
    train_log_loss: float | None = None  # in their place, for classes
    test_log_loss: float | None = None
    train_loss: float | None = None  # beside them, under a quantile's or a typed loss
    test_loss: float | None = None

    @property
    def error(self) -> float:
        return self.train_rmse or self.train_log_loss or 0.0


class LeastValue(Message):
    """An objective's best value so far."""

    fun: float | None = Field(description="Null until a value is finite.")
    fun_error: float | None = Field(None, description="With noise, the standard error of `fun`.")
    feasible: bool = Field(True, description="If not, `fun` is that of the nearest point.")
    maximize: bool = False

    @property
    def error(self) -> float | None:
        return self.fun if self.feasible else None


class RunStatus(Message):
    id: str
    kind: str = Field(examples=["formulas", "minimising"])
    name: str | None
    dataset: str | None = Field(description="Null if the run minimises an objective.")
    target: str | None = Field(None, description="The column that formulas predict.")
    objective: str | None = None
    state: RunState
    created: datetime
    evaluations: int = Field(description="Spent so far.")
    budget: int | None = Field(description="The most evaluations; null if only time ends the run.")
    seconds: float = Field(description="The time for which the run has had workers.")
    time_limit: float | None
    species: int
    tasks: int = Field(description="Tasks that are over.")
    workers: int = Field(description="Workers that hold one of its tasks now.")
    best: Headline | LeastValue
    stop_reason: StopReason | None
    cancelling: bool = Field(False, description="It was cancelled, and has not ended yet.")
    error: str | None = Field(description="Why the run failed.")
    notice: str | None = Field(description="What holds the run back, and what to do about it.")
    repeated_tasks: int = Field(description="Tasks handed out again; not charged to the budget.")
    repeated_evaluations: int = Field(description="Spent on results that came second.")


class Extension(Request):
    """How much longer a run goes on. With both limits, the first one reached ends it."""

    evaluations: int | None = Field(None, ge=1, le=MAX_EVALUATIONS)
    seconds: float | None = Field(None, gt=0, le=MAX_SECONDS)

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.evaluations is None and self.seconds is None:
            raise ValueError("say how many more evaluations or seconds the run gets")
        return self


class WorkerStatus(Message):
    """A worker program counts once for each of its jobs."""

    name: str
    silent_seconds: float
    run: str | None
    task: int | None
    held_seconds: float | None
    tasks: int = Field(0, description="Done since it connected.")
    evaluations: int = Field(0, description="Spent on those tasks.")
    evaluations_per_second: float = Field(0, description="Over its last few tasks; 0 if idle.")
    objectives: dict[str, str] = Field({}, description="The version of each that it offers.")


class LeaseRequest(Request):
    worker: str = Field(pattern=WORKER_PATTERN)
    objectives: dict[ObjectiveName, ObjectiveVersion] = Field({}, max_length=MOST_OBJECTIVES)


class Renewal(Message):
    wanted: bool = Field(description="False if the task needs no result any more.")


class TaskFailure(Request):
    reason: str = Field(max_length=1000)


class LeaseId(NamedTuple):
    """It names its task, so that a result is of use even after its lease ran out."""

    run: str
    task: int
    worker: str

    @classmethod
    def parse(cls, text: str) -> Self:
        run, task, worker = text.split(".")
        return cls(run, int(task), worker)

    def __str__(self) -> str:
        return f"{self.run}.{self.task}.{self.worker}"


class Lease(msgspec.Struct, frozen=True):
    id: str
    kind: str
    prepared: str  # the hash of the data that the task works on
    task: msgspec.Raw  # a `Task`, as the coordinator encoded it
