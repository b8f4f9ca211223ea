"""What is fixed when a run starts, whatever it searches for."""

from evopool_core.protocol.messages import Message, RunKind


class Spec(Message):
    """With its input, it is enough to build the pool anew. Formulas add fields of their own."""

    kind: RunKind
    name: str | None
    input: str  # the hash of the table as this run uses it, or of a minimisation's request
    dataset: str | None = None  # the upload
    target: str | None = None
    objective: str | None = None
    species: int = 0
    batch: int | None = None
