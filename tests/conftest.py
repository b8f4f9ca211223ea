import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.rigs.cluster import TOKEN

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup


@pytest.fixture(autouse=True)
def no_cluster_of_the_developer(monkeypatch):
    for name in ("EVOPOOL_URL", "EVOPOOL_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def rig(module_rig, monkeypatch):
    """The module's cluster, cleared of runs and of the workers that a test has played."""
    monkeypatch.setenv("EVOPOOL_TOKEN", TOKEN)
    yield module_rig
    for run in list(module_rig.store.runs()):
        module_rig.store.delete(run.id)
    for worker in module_rig.store.workers():
        if worker.name.isalpha():
            module_rig.store.leave(worker.name)
            module_rig.redis.delete(f"evopool:worker:{worker.name}")  # frees the name
