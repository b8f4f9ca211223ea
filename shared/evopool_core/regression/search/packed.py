"""Trees as they are stored and sent: two flat little-endian arrays."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from evopool_core.errors import InvalidResultError
from evopool_core.kernel.nodes import MAX_TREE_NODES, NOWHERE, UNSCORED
from evopool_core.kernel.opcodes import ARITY, COLUMN, IS_DEFINED, OPCODES

# The fields have the names and meanings that they have in `kernel.nodes`.
HEAD = np.dtype(
    [
        ("count", "<i4"),
        ("size", "<i4"),
        ("species", "<i4"),
        ("converged", "u1"),
        ("error", "<f8"),
        ("slope", "<f8"),
        ("offset", "<f8"),
    ]
)
NODE = np.dtype([("opcode", "u1"), ("column", "<u4"), ("weight", "<f8")])


class PackedTrees(msgspec.Struct, frozen=True):
    head_bytes: bytes = b""
    node_bytes: bytes = b""

    def __len__(self) -> int:
        return len(self.head_bytes) // HEAD.itemsize

    @property
    def heads(self) -> NDArray[Any]:
        return np.frombuffer(self.head_bytes, HEAD)

    @property
    def nodes(self) -> NDArray[Any]:
        return np.frombuffer(self.node_bytes, NODE)

    def tree(self, index: int) -> "PackedTrees":
        counts = self.heads["count"][: index + 1].tolist()
        start, stop = sum(counts[:-1]) * NODE.itemsize, sum(counts) * NODE.itemsize
        head = self.head_bytes[index * HEAD.itemsize : (index + 1) * HEAD.itemsize]
        return PackedTrees(head, self.node_bytes[start:stop])

    def trees(self) -> list["PackedTrees"]:
        return [self.tree(index) for index in range(len(self))]


def join(several: Iterable[PackedTrees]) -> PackedTrees:
    parts = list(several)
    return PackedTrees(b"".join(f.head_bytes for f in parts), b"".join(f.node_bytes for f in parts))


def pack(trees: NDArray[Any], chosen: NDArray[Any]) -> PackedTrees:
    """Take the chosen trees out of an array of the kernel's records."""
    heads = np.empty(len(chosen), HEAD)
    for field in HEAD.names or ():
        heads[field] = trees[field][chosen]
    tree, node = np.nonzero(_in_use(heads))
    nodes, tree = np.empty(len(node), NODE), chosen[tree]
    for field in NODE.names or ():
        nodes[field] = trees["nodes"][field][tree, node]
    return PackedTrees(heads.tobytes(), nodes.tobytes())


def unpack(packed: PackedTrees, trees: NDArray[Any]) -> None:
    """Write packed trees to the start of an array of the kernel's records."""
    heads, nodes = packed.heads, packed.nodes
    for field in HEAD.names or ():
        trees[field][: len(heads)] = heads[field]
    places = np.nonzero(_in_use(heads))
    for field in NODE.names or ():
        trees["nodes"][field][places] = nodes[field]


def check_trees(
    packed: PackedTrees, columns: int, most_trees: int, defined: Sequence[str] = ()
) -> None:
    """Refuse whatever could make compiled code, which checks no index, leave its memory."""
    if len(packed.head_bytes) % HEAD.itemsize or len(packed.node_bytes) % NODE.itemsize:
        raise InvalidResultError("a tree is cut short")
    heads, nodes = packed.heads, packed.nodes
    counts, errors = heads["count"], heads["error"]
    _require(len(heads) <= most_trees, "there are too many trees")
    _require((counts > 0) & (counts <= MAX_TREE_NODES), "a tree is empty or too large")
    _require(counts.sum() == len(nodes), "the trees' sizes do not add up")
    _require(nodes["opcode"] < len(ARITY), "a function is unknown")
    spare = nodes["opcode"][IS_DEFINED[nodes["opcode"]]].tolist()
    _require(set(spare) <= {OPCODES[name] for name in defined}, "a function is not defined")
    _require(nodes["column"][nodes["opcode"] == COLUMN] < columns, "a column is unknown")
    _require((errors >= 0) | (errors == UNSCORED), "an error is not a number")
    _require(heads["size"] > 0, "a size is not positive")
    _require(
        (heads["species"] >= NOWHERE) & (heads["species"] < most_trees), "a species is unknown"
    )
    # Evaluating leaves one value on the stack for each finished tree, and never takes one back.
    height = np.cumsum(1 - ARITY[nodes["opcode"]]) - np.repeat(np.arange(len(heads)), counts)
    _require(height > 0, "a function lacks an operand")
    _require(height[np.cumsum(counts) - 1] == 1, "a tree has several roots")


def _require(holds: Any, otherwise: str) -> None:
    if not np.all(holds):
        raise InvalidResultError(otherwise)


def _in_use(heads: NDArray[Any]) -> NDArray[np.bool_]:
    in_use: NDArray[np.bool_] = np.arange(heads["count"].max(initial=0)) < heads["count"][:, None]
    return in_use
