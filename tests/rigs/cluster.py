"""A cluster of real processes on loopback, whose parts can be killed, paused and measured."""

import os
import secrets
import signal
import socket
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest import mock

import psutil
import redis

from evopool.cli.supervisor import Child, Supervisor
from evopool.cli.up import REDIS_OPTIONS, REDIS_SOCKET
from evopool.remote import Cluster
from evopool.search import LocalSearch
from evopool_core.regression.data.dataset import TableOptions, read_dataset
from evopool_core.regression.search.request import FitRequest

EXAMPLE = Path(__file__).parents[2] / "examples" / "concrete.csv"
SERVICES = ("store", "redis", "coordinator")
TOKEN = secrets.token_hex(16)


def example_dataset():
    return read_dataset(EXAMPLE.read_bytes(), TableOptions())


def fit_locally(request, jobs=1):
    return LocalSearch(example_dataset(), request, jobs, 0.0).run(print)


def outcome(result):
    """All of a result that must not depend on where it was found."""
    return result.model_dump(exclude={"seconds"})


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60):
    """Give the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition.__qualname__} did not come true in {seconds} s")
        time.sleep(0.02)
    return value


class Rig:
    """Each process logs to NAME.log in `folder`."""

    def __init__(self, folder, supervisor):
        self.folder, self.supervisor = folder, supervisor
        self.children = {}
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.redis_url = f"unix://{folder / REDIS_SOCKET}"
        self.redis = redis.Redis.from_url(self.redis_url)
        self.cluster = Cluster(self.url, say=lambda text: None)
        self.store = self.cluster.store
        self.store.patience_seconds = 60

    def start(self, name, *command):
        logged = ["sh", "-c", f'exec "$@" >> {name}.log 2>&1', "sh", *map(str, command)]
        self.children[name] = Child(name, logged)
        self.supervisor.start_stage(self.children[name])

    def start_redis(self, *options):
        self.start("redis", "redis-server", *REDIS_OPTIONS, *options)
        wait_for(self.redis_answers)

    def start_store(self, name="store", port=None):
        self.start(name, sys.executable, "-m", "evopool_services.api", "--port", port or self.port)

    def start_coordinator(self, name="coordinator"):
        self.start(name, sys.executable, "-m", "evopool_services.coordinator")

    def start_worker(self, name, url=None, *options):
        self.start(name, sys.executable, "-m", "evopool_worker", "--url", url or self.url, *options)

    def start_all(self, workers, url=None):
        self.start_redis()
        self.start_store()
        self.start_coordinator()
        for number in range(workers):
            self.start_worker(f"worker{number}", url)
        wait_for(lambda: len(self.store.workers()) == workers, 180)
        wait_for(lambda: self.metric("coordinators"))

    def submit(self, **request):
        return self.cluster.start(example_dataset(), FitRequest(**request)).id

    def finish(self, run):
        """Wait for a run to end, and give its result."""
        wait_for(lambda: self.store.status(run).state != "running", 120)
        return self.cluster.model(run).result

    def pid(self, name):
        return self.children[name].process.pid

    def cpu_seconds(self, name):
        """The process's own, and that of children that have ended, such as Redis's rewriters."""
        return sum(psutil.Process(self.pid(name)).cpu_times()[:4])

    def send(self, name, number):
        self.children[name].process.send_signal(number)

    def end(self, name, number=signal.SIGKILL):
        self.send(name, number)
        return self.children[name].process.wait(20)

    @contextmanager
    def paused(self, name):
        self.send(name, signal.SIGSTOP)
        try:
            yield
        finally:
            self.send(name, signal.SIGCONT)

    def revive(self):
        """Start whatever has died."""
        for child in self.children.values():
            child.restart_at = 0.0
        self.supervisor.restart_the_dead()
        for child in self.children.values():
            child.restart_at = None

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def metric(self, name):
        lines = self.store.request("GET", "/metrics").text.splitlines()
        return sum(float(line.split()[1]) for line in lines if line.startswith(f"evopool_{name} "))

    def redis_answers(self):
        with suppress(redis.ConnectionError):
            return (self.folder / REDIS_SOCKET).exists() and self.redis.ping()


@contextmanager
def open_rig():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="evopool-")))
        stack.enter_context(mock.patch.dict(os.environ, EVOPOOL_TOKEN=TOKEN))
        environment = os.environ | {"EVOPOOL_REDIS_URL": f"unix://{folder / REDIS_SOCKET}"}
        rig = Rig(folder, stack.enter_context(Supervisor(folder, environment)))
        stack.enter_context(rig.store)
        stack.enter_context(rig.redis)
        try:
            yield rig
        finally:
            for name in rig.children:
                rig.send(name, signal.SIGKILL)
