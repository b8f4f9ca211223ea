"""Every setting of the search, and the presets."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_POPULATION = 2000
MAX_SIZE = 500


class Settings(BaseModel):
    """What one engine needs to be any of the presets. The defaults are the `default` preset."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    population_size: int = Field(64, ge=4, le=MAX_POPULATION)
    speciation_threshold: float = Field(0.15, ge=0, le=1)
    local_search_probability: float = Field(0.5, ge=0, le=1)
    selection: Literal["neat", "tournament"] = "neat"


PRESETS = {
    name: Settings()
    for name in ("default", "paper-neat-gp-ls", "paper-neat-gp", "paper-gp-ls", "paper-gp")
}
