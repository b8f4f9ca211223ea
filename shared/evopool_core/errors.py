"""The errors that callers tell apart."""


class InputError(ValueError):
    """The user's input cannot be used. The message names the cause and is shown as it is."""


class InvalidResultError(ValueError):
    """A worker's result is not one that its task could have given."""
