"""The paper's parameters. The defaults are the `default` preset's, and not the paper's."""

from typing import Literal

from pydantic import Field

from evopool_core.checking import Options

MAX_POPULATION = 2000


class NeatSettings(Options):
    population_size: int = Field(32, ge=4, le=MAX_POPULATION)

    speciation: bool = True
    speciation_threshold: float = Field(0.15, ge=0, le=1)  # h
    size_weight: float = Field(0.5, ge=0, le=1)  # beta in eq. 1

    selection: Literal["neat", "tournament"] = "tournament"
    tournament_size: int = Field(3, ge=1, le=100)
    survival: Literal["better-half", "elite", "all"] = "all"

    local_search: Literal["random", "best-of-species", "best-tenth", "all", "by-size"] = (
        "best-tenth"
    )
    local_search_probability: float = Field(0.5, ge=0, le=1)
