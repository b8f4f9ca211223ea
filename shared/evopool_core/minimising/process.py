"""One process that calls an objective, so that a call can crash, or be ended, and harm nothing."""

import math
import multiprocessing
import pickle
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

import psutil
from msgspec import msgpack

from evopool_core.errors import InputError
from evopool_core.minimising import child
from evopool_core.minimising.calls import Calling, Outcome, failure

GLANCE_SECONDS = 0.1

# It ends the process's group and removes its folder when told to, or when this process is gone.
_WATCHDOG = ["/bin/sh", "-c", 'read _; kill -s KILL -- "-$1" 2>&-; rm -rf "$2"', "watchdog"]


class ObjectiveProcess:
    """Nothing here waits: wait for `connection`, for `patience` at most, and then look."""

    def __init__(self, pickled: bytes, version: str | None, output: int | None) -> None:
        """With a `version`, the objective is refused unless its file still has that one."""
        folder = Path(tempfile.mkdtemp(prefix="evopool-"))
        (folder / child.SETUP_FILE).write_bytes(pickle.dumps(sys.path) + pickled)
        self.connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", "-m", child.__name__, str(theirs.fileno()), folder],
                stdin=subprocess.DEVNULL,
                stdout=output,
                pass_fds=[theirs.fileno()],
                process_group=0,  # so that Ctrl-C reaches only this one's parent
            )
        watchdog = subprocess.Popen(
            [*_WATCHDOG, str(self._process.pid), folder],
            stdin=subprocess.PIPE,
            process_group=0,
        )
        self.kill = weakref.finalize(self, _kill, self._process, watchdog, self.connection)
        self.version, self.is_loaded = version, False
        self._began, self._timeout = 0.0, math.inf

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def patience(self) -> float:
        remaining = self._began + self._timeout - time.monotonic() if self.is_loaded else math.inf
        return max(0, min(remaining, GLANCE_SECONDS))

    def begin(self, point: bytes, calling: Calling) -> None:
        self._began, self._timeout = time.monotonic(), calling.timeout or math.inf
        self._send(msgpack.encode((point, calling)))

    def outcome(self) -> Outcome | None:
        """Give the outcome of the call that was begun, if it has one by now."""
        if not (self.is_loaded or self.hear_greeting()):
            return None
        message, seconds = self._receive(), time.monotonic() - self._began
        if message:
            return msgpack.decode(message, type=Outcome)
        if message is not None:
            return failure(self._last_words(), seconds)
        if seconds >= self._timeout:
            self.kill()
            return failure(f"ran past the timeout of {self._timeout:g} s", seconds)
        return None

    def hear_greeting(self) -> bool:
        """Tell whether the objective is loaded by now, or raise `InputError` if it cannot be."""
        message = self._receive()
        if message is None:
            return False
        if not message:
            raise InputError(f"the objective {self._last_words()} while it was being loaded")
        greeting = msgpack.decode(message, type=child.Greeting)
        if greeting.refusal or self.version not in (None, greeting.version):
            self.kill()
            raise InputError(greeting.refusal or "the objective's file has changed since its start")
        self.version, self.is_loaded = greeting.version, True
        self._began = time.monotonic()  # loading is no part of a call
        return True

    def dismiss(self) -> None:
        """Let an idle process exit as a program does, with its files flushed."""
        self._send(b"")

    def kill_by(self, deadline: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, deadline - time.monotonic()))
        self.kill()

    def _send(self, message: bytes) -> None:
        with suppress(ConnectionError):  # it has died, which `_receive` will tell
            self.connection.send_bytes(message)

    def _receive(self) -> bytes | None:
        """Give a message, None if there is none yet, or nothing if the process has died."""
        was_alive = self.is_alive  # a process that it forked may keep the connection open
        with suppress(EOFError, OSError):
            if self.connection.poll():
                return self.connection.recv_bytes()
            if was_alive:
                return None
        return b""

    def _last_words(self) -> str:
        self.kill_by(time.monotonic() + 1)
        code = self._process.returncode
        if code >= 0:
            return f"ended its process with exit code {code}"
        return f"lost its process to signal {-code} ({signal.strsignal(-code)})"


def _kill(
    process: "subprocess.Popen[bytes]", watchdog: "subprocess.Popen[bytes]", connection: Connection
) -> None:
    """The watchdog reaches the orphans, and psutil those that left the group, as MPI's do."""
    descendants = []
    if process.poll() is None:
        with suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    watchdog.communicate(b"\n")
    process.wait()
    connection.close()
