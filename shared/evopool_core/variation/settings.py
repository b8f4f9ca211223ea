"""The settings that choose among the operators."""

from typing import Literal

from pydantic import Field

from evopool_core.neat.settings import NeatSettings

MAX_CANDIDATES = 48


class VariationSettings(NeatSettings):
    initial_trees: Literal["full", "ramped"] = "ramped"
    initial_depth: int = Field(3, ge=1, le=8)
    max_depth: int = Field(17, ge=1, le=100)
    crossover: Literal["subtree", "neat"] = "subtree"
    crossover_probability: float = Field(0.1, ge=0, le=1)
    mutation: Literal["subtree", "mixed"] = "mixed"
    growth_candidates: int = Field(44, ge=0, le=MAX_CANDIDATES)
