"""What the store, the coordinator and the worker share as programs: logs, health and exit codes."""

import logging
import os
import re
import secrets
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

from evopool_core.errors import InputError

LOG_LEVELS = ("debug", "info", "warning", "error")


def run_program(role: str, program: Callable[[], None]) -> int:
    """Run a program with one log line for each event, and give its exit code."""
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit()
    )  # a container's first process has no default
    try:
        log_as(role)
        program()
    except (InputError, OSError) as error:
        print(f"evopool-{role}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        pass
    return 0


def log_as(role: str) -> None:
    level = os.environ.get("EVOPOOL_LOG_LEVEL") or "info"
    if level.lower() not in LOG_LEVELS:
        raise InputError(f"EVOPOOL_LOG_LEVEL must be one of {', '.join(LOG_LEVELS)}")
    logging.basicConfig(
        format=f"%(asctime)s %(levelname)s {role} %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z"
    )
    for package in ("evopool", "evopool_core", "evopool_services", "evopool_worker"):
        logging.getLogger(package).setLevel(level.upper())


def event(name: str, /, **facts: object) -> str:
    """Word a log line. Text is quoted, so that nothing a user wrote can start a line of its own."""
    return " ".join([name, *(f"{key}={_quoted(str(fact))}" for key, fact in facts.items())])


def process_name() -> str:
    """Name this process so that people can find it, and no other ever has the name."""
    host = re.sub(r"[^A-Za-z0-9_-]", "-", socket.gethostname())[:60]
    return f"{host}-{os.getpid()}-{secrets.token_hex(2)}"


class Outage:
    """Logs once when something stops answering, and once when it is back."""

    def __init__(self, log: logging.Logger, subject: str) -> None:
        self._log, self._subject = log, subject
        self._since: float | None = None

    def began(self, cause: object) -> None:
        if self._since is None:
            self._since = time.monotonic()
            self._log.warning(event(f"{self._subject}_unavailable", cause=cause))

    def ended(self) -> None:
        since, self._since = self._since, None
        if since is not None:
            seconds = round(time.monotonic() - since, 1)
            self._log.info(event(f"{self._subject}_back", seconds=seconds))


def listen_on(host: str, port: int) -> socket.socket:
    if not 0 < port < 2**16:
        raise InputError(f"the port must be from 1 to 65535, not {port}")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"{error.strerror}; choose another host or port") from None


def local_url(host: str, port: int) -> str:
    """Give the URL by which this machine reaches a store that listens there."""
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def show_life() -> None:
    """Touch the file that a container's health check looks at, if there is one."""
    if path := os.environ.get("EVOPOOL_HEARTBEAT_FILE"):
        Path(path).touch()


def _quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w.:/-]+", text, re.ASCII) else repr(text)
