import httpx
import pytest

from evopool_core import __version__
from evopool_core.protocol.messages import VERSION_HEADER
from tests.cluster.bench import open_bench
from tests.rigs.cluster import TOKEN, open_rig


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
def module_rig(request):
    """A whole cluster, with as many workers as the module's WORKERS says."""
    with open_rig() as rig:
        rig.start_all(workers=getattr(request.module, "WORKERS", 0))
        yield rig


@pytest.fixture
def http(rig):
    headers = {"Authorization": f"Bearer {TOKEN}", VERSION_HEADER: __version__}
    with httpx.Client(base_url=rig.url, headers=headers, trust_env=False, timeout=60) as http:
        yield http
