"""The best tree found at each size over the whole run, and the rivals of the best of them."""

import math

import msgspec
import numpy as np
from msgspec.structs import replace

from evopool_core.kernel.opcodes import ARITY, COLUMN
from evopool_core.neat.sharing import EXACT_ERROR
from evopool_core.regression.search.packed import Forest

CLOSE_ERROR = 0.25  # of the target's spread: a table that is fitted no better follows no law
RIVAL_REACH = 35  # in nodes: how much longer than the shortest a rival's description may be
MOST_RIVALS = 96
SAME_ERROR = 2e-5  # rivals whose errors differ by a smaller share are one function, written twice


class Entry(msgspec.Struct, frozen=True):
    size: int
    error: float
    tree: Forest

    def description(self, node_price: float) -> float:
        return math.log(max(self.error, EXACT_ERROR)) + node_price * self.size

    def ingredients(self) -> bytes:
        """Give what is the same for all trees of the same nodes, in whatever order."""
        opcodes, columns = self.tree.nodes["opcode"], self.tree.nodes["column"]
        return np.sort(np.where(opcodes == COLUMN, len(ARITY) + columns, opcodes)).tobytes()


class Front(msgspec.Struct, frozen=True):
    """Errors compare only on the same rows, so a larger sample starts a new front."""

    rows: int = 0
    entries: tuple[Entry, ...] = ()  # by rising size and falling error
    earlier: tuple[Entry, ...] = ()  # the front of the sample before
    rivals: tuple[Entry, ...] = ()  # the best first, with the sizes that `neat.rivals` gives them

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
        kept: list[Entry] = []
        for entry in sorted(
            [*front.entries, *_entries(trees)], key=lambda entry: (entry.size, entry.error)
        ):
            if 0 <= entry.error < (kept[-1].error if kept else math.inf):
                kept.append(entry)
        return Front(rows, tuple(kept), front.earlier, front.rivals)

    def rival_bar(self, node_price: float) -> float:
        if not self.entries or self.entries[-1].error > CLOSE_ERROR:
            return -math.inf
        shortest = self.shortest_description(node_price)
        return shortest.description(node_price) + RIVAL_REACH * node_price

    def with_rivals(self, trees: Forest, node_price: float) -> "Front":
        """Take new rivals in, and drop those that the front has left behind."""
        bar = self.rival_bar(node_price)
        if not len(trees) and (not self.rivals or self.rivals[-1].description(node_price) < bar):
            return self
        offered = [e for e in (*self.rivals, *_entries(trees)) if e.description(node_price) < bar]
        kept: dict[bytes, Entry] = {}
        errors = set()
        for entry in sorted(offered, key=lambda entry: entry.description(node_price)):
            error = round(entry.description(0) / SAME_ERROR)
            if error not in errors and len(kept) < MOST_RIVALS:
                kept.setdefault(entry.ingredients(), entry)
                errors.add(error)
        return replace(self, rivals=tuple(kept.values()))


def _entries(trees: Forest) -> list[Entry]:
    scores = trees.heads[["size", "error"]].tolist()
    return [Entry(s, e, tree) for (s, e), tree in zip(scores, trees.trees(), strict=True)]
