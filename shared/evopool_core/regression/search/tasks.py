"""The payloads of a task and of its result."""

import math
from typing import Annotated, Any

import msgspec
from msgspec import msgpack

from evopool_core.errors import InvalidResultError
from evopool_core.formula.definitions import with_definitions
from evopool_core.formula.functions import FunctionSet
from evopool_core.kernel.nodes import NOWHERE
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression.migrations import TASK
from evopool_core.regression.search.encoding import ScaledShapes
from evopool_core.regression.search.form_encoding import ScaledForm
from evopool_core.regression.search.packed import PackedTrees, check_trees
from evopool_core.regression.search.species import Restart, Species
from evopool_core.regression.typed_loss import ScaledLoss

MOST_ARRIVALS = 128
FRONT_PLACES = 512  # longer trees share the last place
ARCHIVE_PLACES = 61


class Goals(msgspec.Struct):
    """What a task is to look for, and for how long. Compiled code gets it as a record."""

    work: int  # no generation starts once this much is done
    rows_spent: int  # nor once so many rows have been evaluated
    max_size: int
    price: float  # by how much the logarithm of the error must fall to pay for a nat of length
    target_range: float
    number_length: float = 4.5  # of a fitted one
    surcharge_weight: float = 0.0
    restart_size: int = 0  # the largest limit that a restart may draw, or 0 for no restarts
    archive_bar: float = -math.inf  # the longest description that the archive wants
    archive_price: float = 0.0


class SpeciesTask(msgspec.Struct, frozen=True, kw_only=True):
    version: int
    settings: dict[str, Any]  # the fields of `Settings`
    functions: FunctionSet
    goals: Goals
    seed: int
    columns: int
    rows: int
    target_zero: float  # the offset that prints as none
    species: Species
    arrivals: PackedTrees
    mates: PackedTrees
    mate_homes: list[int]  # the species that the first so many mates represent
    front: list[tuple[int, float]]  # the places and errors to beat
    shapes: ScaledShapes | None = None
    stage: int = 0
    row_weights: bytes = b""  # see `RowWeights`
    output: int = 0  # which of the data's targets it is for
    is_logistic: bool = False
    loss: ScaledLoss | None = None
    form: ScaledForm | None = None

    @property
    def most_trees(self) -> int:
        """The members and a brood, or the members and the arrivals."""
        return int(2 * self.settings["population_size"]) + MOST_ARRIVALS


class SpeciesResult(msgspec.Struct, frozen=True, rename={"restart": "scout", "archive": "rivals"}):
    work: Annotated[int, msgspec.Meta(ge=0, le=2**60)]
    restart: Restart
    members: PackedTrees
    front: PackedTrees
    emigrants: list[int]  # for each of `mate_homes`, the member to send there, or NOWHERE
    archive: PackedTrees
    places: list[Annotated[int, msgspec.Meta(ge=0, lt=FRONT_PLACES)]] = []  # of the front's trees


def read_task(task: Task) -> SpeciesTask:
    stored = msgpack.decode(task.payload)
    return msgspec.convert(TASK.upgrade(stored, stored.get("version", 1)), SpeciesTask)


def read_result(task: SpeciesTask, result: Result) -> SpeciesResult:
    try:
        read = msgpack.decode(result.payload, type=SpeciesResult)
    except msgspec.DecodeError as error:
        raise InvalidResultError(f"the result cannot be read: {error}") from None
    functions = with_definitions(task.functions.names, task.functions)
    check_trees(read.members, task.columns, task.most_trees, functions)
    check_trees(read.front, task.columns, max(FRONT_PLACES, task.most_trees), functions)
    check_trees(read.archive, task.columns, ARCHIVE_PLACES, functions)
    if len(read.places) not in (0, len(read.front)):
        raise InvalidResultError("a tree of the front has no place")
    members = len(read.members)
    if members != task.settings["population_size"]:
        raise InvalidResultError("the species came back with another number of members")
    if len(read.emigrants) != len(task.mate_homes) or not all(
        NOWHERE <= member < members for member in read.emigrants
    ):
        raise InvalidResultError("an emigrant is not a member")
    return read


def check_result(task: Task, result: Result) -> None:
    """Raise `InvalidResultError` for exactly the payloads that merging would refuse."""
    read_result(read_task(task), result)
