"""A species of the pool as it is stored and shown."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec
from msgspec import msgpack

from evopool_core.formula.expression import size
from evopool_core.formula.printing import to_python
from evopool_core.regression.search.encoding import Decoder
from evopool_core.regression.search.packed import PackedTrees
from evopool_core.regression.search.settings import MAX_SIZE

SCALING_PART = "units"


class Restart(msgspec.Struct, array_like=True):
    """The present life of a species that restarts. Compiled code gets it as a record."""

    size_limit: Annotated[int, msgspec.Meta(ge=0, le=MAX_SIZE)] = 0  # 0 before the first restart
    left_out: Annotated[int, msgspec.Meta(ge=0, le=2**62)] = 0  # a bit for each opcode
    idle_generations: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0
    best_fitness: float = math.inf
    on_subsample: bool = False
    without_intercept: bool = False


class Species(msgspec.Struct, frozen=True):
    """Its best member is first, and is its representative."""

    members: PackedTrees = PackedTrees()
    rows: int = 0  # the members' errors are over the sample's first so many rows, or a subsample
    restart: Restart = msgspec.field(default_factory=Restart, name="scout")
    inbox: tuple[PackedTrees, ...] = ()  # trees that join at its next task
    stage: int = 0  # of the row weights behind the members' errors


def species_part(number: int) -> str:
    return f"species/{number}"


def describe_species(
    part: bytes,
    decoder: Decoder,
    names: Sequence[str],
    *,
    individuals: bool = False,
    has_classes: bool = False,
) -> dict[str, Any]:
    """Summarise a stored species for JSON. Its errors are the workers' word, on their sample."""
    species, scaling = msgpack.decode(part, type=Species), decoder.scaling
    heads, names = species.members.heads, scaling.groups or names

    def describe(tree: PackedTrees) -> dict[str, Any]:
        expression = decoder.expression(tree)
        error = float(tree.heads["error"][0]) * decoder.error_scale
        errors = {"rmse": error if 0 <= error < math.inf else None}
        if has_classes:  # the error is the root of a deviance
            errors = {"rmse": None, "log_loss": errors["rmse"] and error * error / 2}
        return {
            "formula": expression and scaling.frame.format(to_python(expression, names)),
            "size": expression and size(expression),
            **errors,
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
