"""The only thing a worker keeps: the data of the runs it has served lately."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from evopool_core.pool.problem import Evolver

MOST_BYTES = 2**29
MOST_ENTRIES = 512


class EvolverCache:
    """Fetches each run's data once, however many jobs ask, and drops the longest unused."""

    def __init__(self, make_evolver: Callable[[str, bytes], Evolver]) -> None:
        self._make_evolver = make_evolver
        self._entries: OrderedDict[str, tuple[Evolver, int]] = OrderedDict()
        self._lock = threading.Lock()
        self._fetching = threading.Lock()  # apart, so that a download holds up no other run's jobs

    def get(self, kind: str, digest: str, fetch: Callable[[str], bytes]) -> Evolver:
        if evolver := self._find(digest):
            return evolver
        with self._fetching:
            if evolver := self._find(digest):
                return evolver
            data = fetch(digest)
            evolver = self._make_evolver(kind, data)
            self._add(digest, evolver, len(data))
            return evolver

    def _find(self, digest: str) -> Evolver | None:
        with self._lock:
            if digest not in self._entries:
                return None
            self._entries.move_to_end(digest)
            return self._entries[digest][0]

    def _add(self, digest: str, evolver: Evolver, size: int) -> None:
        with self._lock:
            while self._entries and (
                len(self._entries) >= MOST_ENTRIES
                or size + sum(held for _, held in self._entries.values()) > MOST_BYTES
            ):
                self._entries.popitem(last=False)
            self._entries[digest] = evolver, size
