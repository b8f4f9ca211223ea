import httpx
import pytest

from benchmarks.cluster.rig import TOKEN, open_rig
from evopool_core import __version__
from evopool_core.protocol.messages import VERSION_HEADER
from tests.cluster.bench import open_bench


@pytest.fixture(scope="module")
def redis_rig():
    """Redis alone, and without waiting for the disk: these tests do not restart it."""
    with open_rig() as rig:
        rig.start_redis("--appendonly", "no")
        yield rig


@pytest.fixture
def bench(redis_rig):
    with open_bench(redis_rig) as bench:
        yield bench


@pytest.fixture(scope="module")
def shared_rig():
    with open_rig() as rig:
        rig.start_all(workers=2)
        yield rig


@pytest.fixture
def rig(shared_rig, monkeypatch):
    """A whole cluster with two workers and no runs."""
    monkeypatch.setenv("EVOPOOL_TOKEN", TOKEN)
    yield shared_rig
    for run in list(shared_rig.store.runs()):
        shared_rig.store.delete(run.id)


@pytest.fixture(scope="module")
def shared_bare_rig():
    with open_rig() as rig:
        rig.start_all(workers=0)
        yield rig


@pytest.fixture
def bare_rig(shared_bare_rig, monkeypatch):
    """A cluster with no workers and no runs, for tests that play the worker."""
    monkeypatch.setenv("EVOPOOL_TOKEN", TOKEN)
    yield shared_bare_rig
    for run in list(shared_bare_rig.store.runs()):
        shared_bare_rig.store.delete(run.id)
    for worker in shared_bare_rig.store.workers():
        shared_bare_rig.store.leave(worker.name)
        shared_bare_rig.redis.delete(f"evopool:worker:{worker.name}")  # the name is used again


@pytest.fixture
def http(bare_rig):
    headers = {"Authorization": f"Bearer {TOKEN}", VERSION_HEADER: __version__}
    with httpx.Client(base_url=bare_rig.url, headers=headers, trust_env=False, timeout=60) as http:
        yield http
