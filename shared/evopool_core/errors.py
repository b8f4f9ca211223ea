"""The errors that callers tell apart."""

from typing import Any


class InputError(ValueError):
    """The user's input cannot be used. The message names the cause and is shown as it is."""


class InvalidResultError(ValueError):
    """A worker's result is not one that its task could have given."""


class ObjectiveError(RuntimeError):
    """A minimisation has stopped because the objective raised, crashed or ran past its timeout."""

    result: Any = None  # the best so far, as `minimize` would have returned it
    x: Any = None  # the point of the call that failed, in a local run
