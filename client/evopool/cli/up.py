"""`evopool up`: a whole cluster as processes on this machine."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from evopool.cli.supervisor import Child, Supervisor
from evopool_core.errors import InputError
from evopool_core.minimising.command import Command
from evopool_core.minimising.objective import Objective, Reference
from evopool_core.minimising.workers import STANDARD_ERROR, Processes
from evopool_core.pool.local import available_cores
from evopool_core.process import listen_on, local_url, log_as
from evopool_core.protocol.access import LINK_MINUTES, sign_in_link, store_token, token_file
from evopool_core.protocol.client import StoreClient, StoreUnavailableError

MOST_WORKERS = 1024
LOCK_WAIT_SECONDS = 2.0  # for the Redis of an `up` that was killed a moment ago
GLANCE_SECONDS = 0.1

# The services run in the data folder. A relative path keeps the socket's name under 108 bytes.
REDIS_SOCKET = "redis.sock"
REDIS_URL = {"EVOPOOL_REDIS_URL": f"unix://?path={REDIS_SOCKET}"}
REDIS_OPTIONS = [
    *("--port", "0", "--unixsocket", REDIS_SOCKET, "--unixsocketperm", "700"),
    *("--appendonly", "yes", "--appendfsync", "always", "--save", ""),
    *("--auto-aof-rewrite-min-size", "256mb", "--loglevel", "warning"),
]


def up(arguments: Namespace) -> None:
    workers = available_cores() if arguments.workers is None else arguments.workers
    if not 0 <= workers <= MOST_WORKERS:
        raise InputError(f"--workers must be from 0 to {MOST_WORKERS}")
    redis = shutil.which("redis-server")
    if redis is None:
        raise FileNotFoundError(
            "`evopool up` needs redis-server 7 or later on PATH: `apt install redis-server` or "
            "`brew install redis`"
        )
    _try_loading(
        [*map(Reference.parse, arguments.objective), *map(Command.parse, arguments.command)]
    )
    host, port = arguments.host, arguments.port
    folder = _data_folder(arguments)
    os.umask(0o077)  # Redis's files hold the users' tables
    log_as("up")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), _locked(folder) as lock:
        listen_on(host, port).close()  # a port that is taken is named before anything starts
        url = local_url(host, port)
        with Supervisor(folder, _environment()) as supervisor:
            supervisor.start_stage(
                Child("redis", [str(Path(redis).absolute()), *REDIS_OPTIONS], (lock,))
            )
            supervisor.start_stage(
                Child("store", _python("evopool_services.api", "--host", host, "--port", port)),
                Child("coordinator", _python("evopool_services.coordinator")),
            )
            code = _sign_in_code_when_ready(url, supervisor)
            offers = [f"--objective={name}" for name in arguments.objective]
            offers += [f"--command={text}" for text in arguments.command]
            worker = _python("evopool_worker", "--url", url, *offers)
            supervisor.start_stage(
                *(Child(f"worker-{n}", worker, folder=Path.cwd()) for n in range(workers))
            )
            _greet(url, code, folder, workers)
            while True:
                time.sleep(GLANCE_SECONDS)
                supervisor.restart_the_dead()


def copy_runs(arguments: Namespace) -> int:
    """Back up or restore: the store's program does it, on the Redis of a running `up`."""
    folder = _data_folder(arguments)
    if not (folder / REDIS_SOCKET).exists():
        raise InputError(f"no `evopool up` is using {folder}; start it, or give its --data-dir")
    file = arguments.file if arguments.file == "-" else Path(arguments.file).absolute()
    command = _python("evopool_services.api", arguments.direction, file)
    return subprocess.call(command, cwd=folder, env=os.environ | REDIS_URL)


def _data_folder(arguments: Namespace) -> Path:
    return arguments.data_dir or platformdirs.user_data_path("evopool") / "cluster"


def _try_loading(objectives: list[Reference | Command]) -> None:
    """Name a mistake once, and not at each restart of each worker."""
    for objective in objectives:
        Processes(Objective(objective), STANDARD_ERROR).close()


def _python(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def _environment() -> dict[str, str]:
    return os.environ | REDIS_URL | {"EVOPOOL_TOKEN": store_token()}


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """Redis inherits the lock, so the folder stays locked for as long as it could be written."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "lock").open("w")
    except OSError as error:
        raise InputError(f"cannot keep data in {str(folder)!r}: {error.strerror}") from None
    with lock:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                raise InputError(f"another `evopool up` is using {folder}; choose a --data-dir")
            time.sleep(GLANCE_SECONDS)
        yield lock.fileno()


def _sign_in_code_when_ready(url: str, supervisor: Supervisor) -> str:
    with StoreClient(url, patience_seconds=0) as store:
        while (dead := supervisor.first_dead()) is None:
            with suppress(StoreUnavailableError):
                store.request("GET", "/healthz", timeout=1)
                return store.sign_in_code()
            time.sleep(GLANCE_SECONDS)
    raise ChildProcessError(f"{dead.name} did not start; its message is above")


def _greet(url: str, code: str, folder: Path, workers: int) -> None:
    source = "EVOPOOL_TOKEN" if os.environ.get("EVOPOOL_TOKEN") else token_file()
    print(
        f"The cluster is up at {url}. Ctrl-C stops it, and its runs go on at the next start.\n"
        f"  the dashboard: {sign_in_link(url, code)}\n"
        f"                 (signs in once, within {LINK_MINUTES} minutes; for another: "
        "evopool-store link)\n"
        f"  fit a table:   evopool fit DATA --url {url}\n"
        f"  the workers:   {workers} starting, which takes up to 30 s the first time\n"
        f"  the API:       {url}/docs\n"
        f"  the token:     in {source}\n"
        f"  the runs:      in {folder}",
        flush=True,
    )
