"""What an operator sets for the store and the coordinator."""

import os

from evopool_core.errors import InputError
from evopool_services.storage import Storage

DEFAULT_REDIS_URL = "redis://localhost:6379"


def open_storage() -> Storage:
    """The URL is no option of the programs, since a password in it would show in `ps`."""
    try:
        return Storage(os.environ.get("EVOPOOL_REDIS_URL") or DEFAULT_REDIS_URL)
    except ValueError:
        raise InputError(f"EVOPOOL_REDIS_URL is not a URL such as {DEFAULT_REDIS_URL}") from None
