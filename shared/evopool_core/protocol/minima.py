"""A search for a minimum on the wire."""

from pydantic import ConfigDict, Field

from evopool_core.minimising.request import MinimiseRequest
from evopool_core.protocol.messages import ObjectiveName, ObjectiveVersion


class MinimiseRun(MinimiseRequest):
    """An objective that workers offer, and where to search for its least value."""

    model_config = ConfigDict(defer_build=False)  # FastAPI warns of a deferred body

    objective: ObjectiveName
    objective_version: ObjectiveVersion | None = Field(
        None, description="As `/v1/workers` shows it. By default, that of the run's first worker."
    )
    name: str | None = Field(None, max_length=200, description="A label for lists of runs.")

    def search(self) -> MinimiseRequest:
        return MinimiseRequest(**self.model_dump(include=set(MinimiseRequest.model_fields)))
