"""The best tree found at each size, over the whole run."""

import math

import msgspec

from evopool_core.neat.sharing import EXACT_ERROR
from evopool_core.regression.forest import Forest


class Entry(msgspec.Struct, frozen=True):
    size: int
    error: float
    tree: Forest

    def description(self, node_price: float) -> float:
        return math.log(max(self.error, EXACT_ERROR)) + node_price * self.size


class Front(msgspec.Struct, frozen=True):
    """Errors compare only on the same rows, so a larger sample starts a new front."""

    rows: int = 0
    entries: tuple[Entry, ...] = ()  # by rising size and falling error
    earlier: tuple[Entry, ...] = ()  # the front of the sample before

    def shortest_description(self, node_price: float) -> Entry:
        return min(self.entries, key=lambda entry: entry.description(node_price))

    def reportable(self) -> tuple[Entry, ...]:
        """Just after the sample grew, the earlier front is the fuller one."""
        is_full = 2 * len(self.entries) > len(self.earlier)
        return self.entries if is_full else self.entries + self.earlier

    def with_trees(self, trees: Forest, rows: int) -> "Front":
        front = Front(rows, (), self.entries or self.earlier) if rows > self.rows else self
        if not len(trees):
            return front
        scores = trees.heads[["size", "error"]].tolist()
        offered = [Entry(s, e, tree) for (s, e), tree in zip(scores, trees.trees(), strict=True)]
        kept: list[Entry] = []
        for entry in sorted(
            [*front.entries, *offered], key=lambda entry: (entry.size, entry.error)
        ):
            if 0 <= entry.error < (kept[-1].error if kept else math.inf):
                kept.append(entry)
        return Front(rows, tuple(kept), front.earlier)
