"""Datasets and prepared data: stored once, in chunks, under the hash of their content."""

import asyncio
from typing import Literal

from evopool_core.protocol.messages import content_hash
from evopool_services.storage.connection import (
    NEEDS_NO_ROOM,
    READS,
    Connection,
    StorageFullError,
    StorageUnavailableError,
)

CHUNK_BYTES = 2**20  # so that no single command holds Redis up
KEEP_UNUSED_MS = 24 * 3600 * 1000

Shelf = Literal["dataset", "prepared"]


def blob_name(shelf: Shelf, digest: str) -> str:
    return f"{shelf}:{digest}"


class Blobs:
    def __init__(self, connection: Connection) -> None:
        self._refresh = connection.script("blobs", "refresh", NEEDS_NO_ROOM)
        self._write_chunk = connection.script("blobs", "write_chunk")
        self._discard_incomplete = connection.script("blobs", "discard_incomplete", NEEDS_NO_ROOM)
        self._read_field = connection.script("blobs", "read_field", READS)

    async def put(self, shelf: Shelf, content: bytes) -> str:
        """Store content and give its hash. It expires in a day unless a run comes to need it."""
        digest = await asyncio.to_thread(content_hash, content)
        blob = blob_name(shelf, digest)
        if await self._refresh(blob, KEEP_UNUSED_MS):
            return digest
        starts = range(0, max(len(content), 1), CHUNK_BYTES)
        try:
            for index, start in enumerate(starts):
                chunk = content[start : start + CHUNK_BYTES]
                if await self._write_chunk(blob, KEEP_UNUSED_MS, index, len(starts), chunk):
                    return digest
        except StorageFullError:
            await self._discard_incomplete(blob)
            raise
        raise StorageUnavailableError("the data was deleted while it was being stored; try again")

    async def get(self, shelf: Shelf, digest: str) -> bytes | None:
        blob = blob_name(shelf, digest)
        count = await self._read_field(blob, "chunks")
        if count is None:
            return None
        chunks = [await self._read_field(blob, index) for index in range(int(count))]
        return None if None in chunks else b"".join(chunks)
