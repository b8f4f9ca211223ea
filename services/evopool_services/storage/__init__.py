"""The only code that knows Redis. It keeps pools, tasks and results as opaque bytes.

What storage guarantees:

- Every change is one script, so it happens whole or not at all, and is on disk when it returns.
- Every call is safe to repeat, so after `StorageUnavailableError` the caller just calls again.
- A task that needs a result is always waiting or held by a worker, and its first result wins.
- Only the coordinator that claimed a run last can write to it.
"""

from evopool_services.storage.blobs import Blobs
from evopool_services.storage.connection import Connection
from evopool_services.storage.erasing import Eraser
from evopool_services.storage.leases import Leases
from evopool_services.storage.ownership import Ownership
from evopool_services.storage.runs import Runs
from evopool_services.storage.sign_ins import SignIns


class Storage:
    """One pool of connections to Redis, and what can be done over it."""

    def __init__(self, url: str) -> None:
        self.connection = Connection(url)
        self.blobs = Blobs(self.connection)
        self.runs = Runs(self.connection)
        self.leases = Leases(self.connection)
        self.ownership = Ownership(self.connection)
        self.eraser = Eraser(self.connection)
        self.sign_ins = SignIns(self.connection)
