"""The program of a process that calls an objective. `process.py` is the other end.

It sends a `Greeting`, and then answers each point and its run's `Calling` with an `Outcome`,
until an empty message.
"""

import os
import pickle
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec
from msgspec import msgpack

from evopool_core.errors import InputError
from evopool_core.minimising.calls import Calling, exception_text, failure
from evopool_core.minimising.objective import Objective

SETUP_FILE = "objective.pickle"  # the parent's import path, and then the objective

_read_call = msgpack.Decoder(tuple[bytes, Calling]).decode


class Greeting(msgspec.Struct, frozen=True):
    version: str = ""
    refusal: str = ""  # why the objective cannot be loaded


def serve(parent: Connection, folder: Path) -> None:
    try:
        with (folder / SETUP_FILE).open("rb") as setup:
            sys.path[:] = pickle.load(setup)
            objective: Objective = pickle.load(setup)
        caller = objective.load(folder).watch_generators()
    except Exception as error:
        text = str(error) if isinstance(error, InputError) else exception_text(error)
        parent.send_bytes(msgpack.encode(Greeting(refusal=failure(text, 0).error)))
        return
    parent.send_bytes(msgpack.encode(Greeting(objective.loaded_version())))
    while message := parent.recv_bytes():
        parent.send_bytes(msgpack.encode(caller.call(*_read_call(message))))


def main() -> None:
    descriptor, folder = int(sys.argv[1]), Path(sys.argv[2])
    del sys.argv[1:]  # or a module that reads the command line would trip over them
    os.set_inheritable(descriptor, False)
    with suppress(EOFError, ConnectionError):
        serve(Connection(descriptor), folder)


if __name__ == "__main__":
    main()
