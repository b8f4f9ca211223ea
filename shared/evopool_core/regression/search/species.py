"""A species of the pool as it is stored, sent to a worker, sent back, and shown."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import msgpack

from evopool_core.errors import InvalidResultError
from evopool_core.formula.expression import size
from evopool_core.formula.printing import to_python
from evopool_core.kernel.trees import NOWHERE
from evopool_core.pool.tasks import Result, Task
from evopool_core.regression.data.scaling import Units
from evopool_core.regression.evolution.state import FRONT_SIZES, RIVAL_PLACES
from evopool_core.regression.search.decoding import Translator
from evopool_core.regression.search.packed import Forest, check_forest
from evopool_core.regression.search.settings import MAX_SIZE

UNITS_PART = "units"
MOST_ARRIVALS = 128


class Scout(msgspec.Struct, frozen=True, array_like=True):
    """The fields of `neat.state.Scout`."""

    size_limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_SIZE)] = 0
    left_out: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0
    idle_generations: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0
    best_fitness: float = math.inf
    is_glancing: bool = False
    is_anchored: bool = False


class Species(msgspec.Struct, frozen=True):
    """Its best member is first, and is its representative."""

    members: Forest = Forest()
    rows: int = 0  # the members' errors are over the sample's first so many rows, unless it glances
    scout: Scout = Scout()
    inbox: tuple[Forest, ...] = ()  # trees that join at its next task


class Assignment(msgspec.Struct, frozen=True):
    """A task's payload."""

    rules: dict[str, Any]  # the fields of `neat.state.Rules`
    jacobian_cost: int
    seed: int
    columns: int
    rows: int
    rows_wanted: int
    work_wanted: int
    species: Species
    arrivals: Forest
    mates: Forest
    mate_homes: list[int]  # the species that the first so many mates represent
    front: list[tuple[int, float]]  # the sizes and errors to beat
    # The fields of `neat.state.Search`.
    target_zero: float = 0.0
    rival_bar: float = -math.inf
    rival_price: float = 0.0

    @property
    def most_trees(self) -> int:
        """The members and a brood, or the members and the arrivals."""
        return int(2 * self.rules["population_size"]) + MOST_ARRIVALS


class Harvest(msgspec.Struct, frozen=True):
    """A result's payload."""

    work: Annotated[int, msgspec.Meta(ge=0, le=2**60)]
    scout: Scout
    members: Forest
    front: Forest
    emigrants: list[int]  # for each of `mate_homes`, the member to send there, or NOWHERE
    rivals: Forest = Forest()


def species_part(number: int) -> str:
    return f"species/{number}"


def read_harvest(assignment: Assignment, result: Result) -> Harvest:
    try:
        harvest = msgpack.decode(result.payload, type=Harvest)
    except msgspec.DecodeError as error:
        raise InvalidResultError(f"the result cannot be read: {error}") from None
    check_forest(harvest.members, assignment.columns, assignment.most_trees)
    check_forest(harvest.front, assignment.columns, max(FRONT_SIZES, assignment.most_trees))
    check_forest(harvest.rivals, assignment.columns, RIVAL_PLACES)
    members = len(harvest.members)
    if members != assignment.rules["population_size"]:
        raise InvalidResultError("the species came back with another number of members")
    if len(harvest.emigrants) != len(assignment.mate_homes) or not all(
        NOWHERE <= member < members for member in harvest.emigrants
    ):
        raise InvalidResultError("an emigrant is not a member")
    return harvest


def check_result(task: Task, result: Result) -> None:
    """Raise `InvalidResultError` for exactly the payloads that merging would refuse."""
    read_harvest(msgpack.decode(task.payload, type=Assignment), result)


def describe_species(
    part: bytes, units_part: bytes, names: Sequence[str], *, individuals: bool = False
) -> dict[str, Any]:
    """Summarise a stored species for JSON. Its errors are the workers' word, on their sample."""
    species, units = msgpack.decode(part, type=Species), msgpack.decode(units_part, type=Units)
    heads, translator = species.members.heads, Translator(units)

    def describe(tree: Forest) -> dict[str, Any]:
        expression = translator.expression(tree)
        error = float(tree.heads["error"][0]) * units.target_scale
        return {
            "formula": expression and to_python(expression, names),
            "size": expression and size(expression),
            "rmse": error if 0 <= error < math.inf else None,
        }

    description: dict[str, Any] = {
        "population": len(heads),
        "mean_nodes": float(heads["count"].mean()) if len(heads) else None,
        "niches": len(set(heads["species"].tolist())),
        "best": describe(species.members.tree(0)) if len(heads) else None,
    }
    if individuals:
        description["individuals"] = [describe(tree) for tree in species.members.trees()]
    return description
