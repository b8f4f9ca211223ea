"""The values of points that have been evaluated, so that none is paid for twice."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

from msgspec import msgpack

from evopool_core.vector.domain.box import Array

PAGE_SIZE = 1024


def keys_of(points: Iterable[Array]) -> list[bytes]:
    return [blake2b(point.tobytes(), digest_size=16).digest() for point in points]


class Memory:
    """Stored in pages, so that saving a generation costs the same however long the run.

    Rounding can lead back to any earlier point, so a space with integers remembers them all.
    Elsewhere only bounds and convergence repeat a point, and one page of recent ones will do.
    """

    def __init__(self, *, keeps_all: bool) -> None:
        self.values: dict[bytes, float] = {}
        self._keeps_all = keeps_all
        self._pages: list[dict[bytes, float]] = [{}]
        self._first_unsaved = 0

    def add(self, values: dict[bytes, float]) -> None:
        if len(self._pages[-1]) >= PAGE_SIZE:
            if self._keeps_all:
                self._pages.append({})
            else:
                self._pages, self.values = [{}], {}
        self._pages[-1] |= values
        self.values |= values
        self._first_unsaved = min(self._first_unsaved, len(self._pages) - 1)

    def parts(self, *, changed_only: bool) -> dict[str, bytes]:
        numbers = range(self._first_unsaved if changed_only else 0, len(self._pages))
        if changed_only:
            self._first_unsaved = len(self._pages)
        return {_page_part(number): msgpack.encode(self._pages[number]) for number in numbers}

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._pages = []
        while page := parts.get(_page_part(len(self._pages))):
            self._pages.append(msgpack.decode(page, type=dict[bytes, float]))
        self.values = {key: value for page in self._pages for key, value in page.items()}
        self._first_unsaved = len(self._pages)


def _page_part(number: int) -> str:
    return f"optimizer/memory/{number}"
