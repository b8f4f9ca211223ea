"""A checkpoint and the entries made since, for work that is too costly to lose a second of."""

import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple, Self

from evopool_core.errors import InputError
from evopool_core.pool.checkpoint import Checkpoint

_NAME = b"evopool-journal "
_START = _NAME + b"1\n"  # the format's version
_FRAME = struct.Struct("<QI")  # the length and the CRC-32 of what follows


class Journal(NamedTuple):
    checkpoint: Checkpoint
    entries: list[bytes]

    def to_bytes(self) -> bytes:
        return _START + b"".join(map(framed, [self.checkpoint.to_bytes(), *self.entries]))

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        """An entry that a crash has torn is left out."""
        if not content.startswith(_NAME):
            raise InputError("the file given as a checkpoint is none of a minimisation's")
        if not content.startswith(_START):
            raise InputError("the checkpoint has a later format than this evopool: upgrade evopool")
        frames = list(_unframed(content, len(_START)))
        if not frames:
            raise InputError("the checkpoint is damaged")
        return cls(Checkpoint.from_bytes(frames[0]), frames[1:])


def framed(entry: bytes) -> bytes:
    """Give the bytes that add an entry to the end of a journal."""
    return _FRAME.pack(len(entry), zlib.crc32(entry)) + entry


def _unframed(content: bytes, at: int) -> Iterator[bytes]:
    while at + _FRAME.size < len(content):
        length, checksum = _FRAME.unpack_from(content, at)
        entry = content[at + _FRAME.size : (at := at + _FRAME.size + length)]
        if not entry or zlib.crc32(entry) != checksum:
            return
        yield entry
