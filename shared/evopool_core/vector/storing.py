"""An optimiser's state as MessagePack. Nothing stored is ever unpickled."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import msgpack

from evopool_core.versions import Format

# The fields that version 2 added to the state have defaults that are right for version 1.
FORMAT = Format("stored optimiser", (lambda content: content,))

Stored = TypeVar("Stored")


class _Envelope(msgspec.Struct):
    version: int
    content: msgspec.Raw


def encode(state: object) -> bytes:
    content = msgpack.encode(state, enc_hook=_from_array)
    return msgpack.encode(_Envelope(FORMAT.version, msgspec.Raw(content)))


def decode(stored: bytes, kind: type[Stored]) -> Stored:
    envelope = msgpack.decode(stored, type=_Envelope)
    content = FORMAT.upgrade(envelope.content, envelope.version)
    return msgpack.decode(content, type=kind, dec_hook=_to_array)


def version_of(stored: bytes) -> int:
    return msgpack.decode(stored, type=_Envelope).version


def _from_array(array: Any) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return array.shape, array.astype("<f8").tobytes()


def _to_array(_: type, stored: Any) -> Any:
    shape, content = stored
    return np.frombuffer(content, "<f8").reshape(shape).copy()
