"""A minimisation on the wire."""

from pydantic import Field

from evopool_core.protocol.messages import Message


class CallRecord(Message):
    x: tuple[float, ...]
    value: float | None = Field(description="Null if it is not finite, or the call failed.")
    seconds: float
    error: str | None
    outputs: tuple[float | None, ...] = Field((), description="In the constraints' order.")
    residuals: tuple[float, ...] | None = None
