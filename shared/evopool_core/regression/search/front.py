"""The best tree found at each length over the whole run, and an archive of trees near the best."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec.structs import replace

from evopool_core.kernel.nodes import LEAST_ERROR
from evopool_core.kernel.opcodes import ARITY, COLUMN
from evopool_core.regression import complexity, tuning
from evopool_core.regression.search.packed import PackedTrees


class Entry(msgspec.Struct, frozen=True):
    place: int = msgspec.field(name="size")  # its length and surcharges, in about nodes
    error: float
    tree: PackedTrees

    @property
    def size(self) -> int:
        return int(self.tree.heads["size"][0])

    def description(self, price: float) -> float:
        return math.log(max(self.error, LEAST_ERROR)) + price * complexity.PLACE_LENGTH * self.place

    def ingredients(self) -> bytes:
        """Give what is the same for all trees of the same nodes, in whatever order."""
        opcodes, columns = self.tree.nodes["opcode"], self.tree.nodes["column"]
        return np.sort(np.where(opcodes == COLUMN, len(ARITY) + columns, opcodes)).tobytes()


class Front(msgspec.Struct, frozen=True):
    """Errors compare only on the same rows and weights, so a change starts a new front."""

    rows: int = 0
    entries: tuple[Entry, ...] = ()  # by rising place and falling error
    earlier: tuple[Entry, ...] = ()  # the front before
    archive: tuple[Entry, ...] = msgspec.field(default=(), name="rivals")  # the best first
    stage: int = 0

    def shortest_description(self, price: float) -> Entry:
        return min(self.entries, key=lambda entry: entry.description(price))

    def leaders(self) -> tuple[Entry, ...]:
        """Give the trees whose residuals show the noise: the best, and one too short to bend."""
        entries = self.entries or self.earlier

        def description(entry: Entry, steepness: float, least_price: float) -> float:
            free_rows = max(self.rows - entry.place / 2, 0.5)
            return entry.description(max(steepness / free_rows, least_price))

        prices = [(1.0, 0.0), (tuning.STEEPNESS, tuning.STEEP_PRICE)] if entries else []
        best = (min(entries, key=lambda e: description(e, *price)) for price in prices)
        return tuple(dict.fromkeys(best))

    def is_for(self, rows: int, stage: int) -> bool:
        return (rows, stage) == (self.rows, self.stage)

    def reportable(self) -> tuple[Entry, ...]:
        """Just after a change, the earlier front is the fuller one."""
        is_full = 2 * len(self.entries) > len(self.earlier)
        return self.entries if is_full else self.entries + self.earlier

    def with_trees(
        self, trees: PackedTrees, places: Sequence[int], rows: int, stage: int
    ) -> "Front":
        front = self
        if not self.is_for(rows, stage):
            front = Front(rows, earlier=self.entries or self.earlier, stage=stage)
        if not len(trees):
            return front
        kept: list[Entry] = []
        offered = [*front.entries, *_entries(trees, places)]
        for entry in sorted(offered, key=lambda entry: (entry.place, entry.error)):
            if 0 <= entry.error < (kept[-1].error if kept else math.inf):
                kept.append(entry)
        return replace(front, entries=tuple(kept))

    def archive_bar(self, price: float) -> float:
        if not self.entries or self.entries[-1].error > tuning.CLOSE_ERROR:
            return -math.inf
        return self.shortest_description(price).description(price) + tuning.ARCHIVE_REACH * price

    def with_archive(self, trees: PackedTrees, price: float) -> "Front":
        """Take new trees into the archive, and drop those that the front has left behind."""
        bar = self.archive_bar(price)
        if not len(trees) and (not self.archive or self.archive[-1].description(price) < bar):
            return self
        offered = [e for e in (*self.archive, *_entries(trees)) if e.description(price) < bar]
        kept: dict[bytes, Entry] = {}
        errors = set()
        for entry in sorted(offered, key=lambda entry: entry.description(price)):
            error = round(entry.description(0) / tuning.SAME_ERROR)
            if error not in errors and len(kept) < tuning.ARCHIVE_SIZE:
                kept.setdefault(entry.ingredients(), entry)
                errors.add(error)
        return replace(self, archive=tuple(kept.values()))


def _entries(trees: PackedTrees, places: Sequence[int] = ()) -> list[Entry]:
    heads = trees.heads
    return list(
        map(Entry, places or heads["size"].tolist(), heads["error"].tolist(), trees.trees())
    )
