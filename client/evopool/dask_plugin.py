"""Gives a run's data to each Dask worker once, also to those that join or restart later."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import WorkerPlugin


@dataclass
class RunData(WorkerPlugin):  # type: ignore[misc]
    keep: Callable[[], object]
    forget: Callable[[], None]

    def setup(self, worker: object) -> None:
        self.keep()

    def teardown(self, worker: object) -> None:
        self.forget()


@contextmanager
def data_on_every_worker(executor: Any, run: str, data: RunData) -> Iterator[None]:
    client = executor._client  # Dask has no public way from an executor back to its client
    client.register_plugin(data, name=run)
    try:
        yield
    finally:
        with suppress(Exception):  # the cluster is gone, and the result must not be
            client.unregister_worker_plugin(run)
