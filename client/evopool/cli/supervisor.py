"""Child processes that are restarted when they die, and that never outlive their parent."""

import logging
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from evopool_core.process import event

STOP_SECONDS = 7.0
STEADY_SECONDS = 5.0  # a child that dies sooner is restarted after a growing pause
LONGEST_PAUSE_SECONDS = 5.0

# It leads the children's process group. Its input closes when the parent ends, even by `kill -9`.
_WATCHDOG = ["/bin/sh", "-c", "trap '' TERM INT HUP; read _; kill -s KILL 0"]

log = logging.getLogger(__name__)


@dataclass
class Child:
    name: str
    command: Sequence[str]
    inherits: tuple[int, ...] = ()  # file descriptors
    folder: Path | None = None  # to run in, if not the supervisor's
    process: "subprocess.Popen[bytes]" = field(init=False)
    started: float = 0.0
    pause: float = 0.0
    restart_at: float | None = None


class Supervisor:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._environment = folder, environment
        self._stages: list[list[Child]] = []

    def __enter__(self) -> Self:
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0)
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the stages in reverse, so that each can still say goodbye to those it needs."""
        with self._watchdog:
            for stage in reversed(self._stages):
                for child in stage:
                    child.process.terminate()
                    child.process.send_signal(signal.SIGCONT)
                deadline = time.monotonic() + STOP_SECONDS
                for child in stage:
                    with suppress(subprocess.TimeoutExpired):
                        child.process.wait(max(0, deadline - time.monotonic()))
        for child in self._children():
            child.process.kill()
            child.process.wait()

    def start_stage(self, *children: Child) -> None:
        self._stages.append([])
        for child in children:
            self._start(child)
            self._stages[-1].append(child)

    def first_dead(self) -> Child | None:
        return next((child for child in self._children() if child.process.poll() is not None), None)

    def restart_the_dead(self) -> None:
        now = time.monotonic()
        for child in self._children():
            if child.process.poll() is None:
                continue
            if child.restart_at is None:
                log.warning(event("process_died", name=child.name, code=child.process.returncode))
                longer = min(2 * child.pause + 0.25, LONGEST_PAUSE_SECONDS)
                child.pause = 0 if now > child.started + STEADY_SECONDS else longer
                child.restart_at = now + child.pause
            if now >= child.restart_at:
                self._start(child)

    def _children(self) -> list[Child]:
        return [child for stage in self._stages for child in stage]

    def _start(self, child: Child) -> None:
        child.process = subprocess.Popen(
            child.command,
            cwd=child.folder or self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            stdout=2,  # a log is not a result
            pass_fds=child.inherits,
            process_group=self._watchdog.pid,
        )
        child.started, child.restart_at = time.monotonic(), None
        log.info(event("process_started", name=child.name, pid=child.process.pid))
