"""The best tree found at each size over the whole run, and an archive of trees near the best."""

import math

import msgspec
import numpy as np
from msgspec.structs import replace

from evopool_core.kernel.nodes import LEAST_ERROR
from evopool_core.kernel.opcodes import ARITY, COLUMN
from evopool_core.regression import tuning
from evopool_core.regression.search.packed import PackedTrees


class Entry(msgspec.Struct, frozen=True):
    size: int
    error: float
    tree: PackedTrees

    def description(self, price: float) -> float:
        return math.log(max(self.error, LEAST_ERROR)) + price * self.size

    def ingredients(self) -> bytes:
        """Give what is the same for all trees of the same nodes, in whatever order."""
        opcodes, columns = self.tree.nodes["opcode"], self.tree.nodes["column"]
        return np.sort(np.where(opcodes == COLUMN, len(ARITY) + columns, opcodes)).tobytes()


class Front(msgspec.Struct, frozen=True):
    """Errors compare only on the same rows, so a larger sample starts a new front."""

    rows: int = 0
    entries: tuple[Entry, ...] = ()  # by rising size and falling error
    earlier: tuple[Entry, ...] = ()  # the front of the sample before
    # The best first, with the sizes that `evolution.archive` gives them.
    archive: tuple[Entry, ...] = msgspec.field(default=(), name="rivals")

    def shortest_description(self, price: float) -> Entry:
        return min(self.entries, key=lambda entry: entry.description(price))

    def reportable(self) -> tuple[Entry, ...]:
        """Just after the sample grew, the earlier front is the fuller one."""
        is_full = 2 * len(self.entries) > len(self.earlier)
        return self.entries if is_full else self.entries + self.earlier

    def with_trees(self, trees: PackedTrees, rows: int) -> "Front":
        front = Front(rows, (), self.entries or self.earlier) if rows > self.rows else self
        if not len(trees):
            return front
        kept: list[Entry] = []
        for entry in sorted(
            [*front.entries, *_entries(trees)], key=lambda entry: (entry.size, entry.error)
        ):
            if 0 <= entry.error < (kept[-1].error if kept else math.inf):
                kept.append(entry)
        return Front(rows, tuple(kept), front.earlier, front.archive)

    def archive_bar(self, price: float) -> float:
        if not self.entries or self.entries[-1].error > tuning.CLOSE_ERROR:
            return -math.inf
        shortest = self.shortest_description(price)
        return shortest.description(price) + tuning.ARCHIVE_REACH * price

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


def _entries(trees: PackedTrees) -> list[Entry]:
    scores = trees.heads[["size", "error"]].tolist()
    return [Entry(s, e, tree) for (s, e), tree in zip(scores, trees.trees(), strict=True)]
