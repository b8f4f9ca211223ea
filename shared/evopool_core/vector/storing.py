"""An optimiser's state as MessagePack. Nothing stored is ever unpickled."""

from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import msgpack

from evopool_core.errors import InputError

FORMAT_VERSION = 1

Stored = TypeVar("Stored")


class _Envelope(msgspec.Struct):
    version: int
    content: msgspec.Raw


def encode(state: object) -> bytes:
    content = msgpack.encode(state, enc_hook=_from_array)
    return msgpack.encode(_Envelope(FORMAT_VERSION, msgspec.Raw(content)))


def decode(stored: bytes, kind: type[Stored]) -> Stored:
    envelope = msgpack.decode(stored, type=_Envelope)
    if envelope.version > FORMAT_VERSION:
        raise InputError(
            f"the stored optimiser has format version {envelope.version}, and this evopool reads "
            f"up to version {FORMAT_VERSION}: upgrade evopool"
        )
    return msgpack.decode(envelope.content, type=kind, dec_hook=_to_array)


def _from_array(array: Any) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return array.shape, array.astype("<f8").tobytes()


def _to_array(_: type, stored: Any) -> Any:
    shape, content = stored
    return np.frombuffer(content, "<f8").reshape(shape).copy()
