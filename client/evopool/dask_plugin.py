"""Gives a run's data to each Dask worker once, also to those that join or restart later."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import WorkerPlugin

from evopool.executors import MakeEvolver, forget, keep


@dataclass
class RunData(WorkerPlugin):  # type: ignore[misc]
    run: str
    make_evolver: MakeEvolver
    data: bytes

    def setup(self, worker: object) -> None:
        keep(self.run, self.make_evolver, self.data)

    def teardown(self, worker: object) -> None:
        forget(self.run)


@contextmanager
def data_on_every_worker(
    executor: Any, run: str, make_evolver: MakeEvolver, data: bytes
) -> Iterator[None]:
    client = executor._client  # Dask has no public way from an executor back to its client
    client.register_plugin(RunData(run, make_evolver, data), name=run)
    try:
        yield
    finally:
        with suppress(Exception):  # the cluster is gone, and the result must not be
            client.unregister_worker_plugin(run)
