import pytest

from benchmarks.cluster.rig import open_rig
from benchmarks.dashboard.browser import DESKTOP, open_browser, sign_in


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser
