import signal
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.rigs.browser import DESKTOP, open_browser, sign_in
from tests.rigs.cluster import TOKEN, open_rig, wait_for

expect.set_options(timeout=60_000)

OBJECTIVES = """
import random

def bowl(x):
    return (x[0] - 0.5) ** 2 + x[1] - 10

def beam(x):
    return {"value": x[0] * x[1] + random.gauss(0, 0.01), "stress": 100 / (x[0] * x[1] ** 2)}

def broken(x):
    raise ValueError("<b>no convergence</b>")
"""


@pytest.fixture(scope="package")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def module_rig():
    with open_rig() as rig:
        (rig.folder / "objectives.py").write_text(OBJECTIVES)
        rig.start_all(workers=0)
        yield rig


class Worker:
    """It is slow to start, so it stays until a test needs it gone."""

    def __init__(self, rig):
        self.rig, self.is_up = rig, False

    def start(self):
        if not self.is_up:
            offers = (f"--objective=objectives:{name}" for name in ("bowl", "beam", "broken"))
            self.rig.start_worker("worker", None, *offers)
            self.is_up = wait_for(self.rig.store.workers, 180)

    def stop(self):
        if self.is_up:
            self.rig.end("worker", signal.SIGTERM)
            self.is_up = False
            wait_for(lambda: not self.rig.store.workers())


@pytest.fixture(scope="package")
def worker(module_rig):
    return Worker(module_rig)


@pytest.fixture(scope="package")
def console():
    return []


@pytest.fixture
def complaints(console):
    """What the console shows. A test takes out what it expects, and any other fails it."""
    console.clear()
    yield console
    assert console == []


@contextmanager
def open_tab(browser, rig, console):
    def note_request(request):
        if not request.url.startswith((rig.url, "blob:")) or TOKEN in request.url:
            console.append(f"a request for {request.url}")

    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=DESKTOP, permissions=permissions) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("console", lambda m: m.type in ("error", "warning") and console.append(m.text))
        page.on("pageerror", lambda error: console.append(error.stack))
        page.on("request", note_request)
        yield page


@pytest.fixture
def stranger(browser, rig, complaints):
    """A browser that has not signed in."""
    with open_tab(browser, rig, complaints) as page:
        yield page


@pytest.fixture(scope="package")
def module_page(browser, module_rig, console):
    """One tab for most tests."""
    with open_tab(browser, module_rig, console) as page:
        yield page


@pytest.fixture
def page(module_page, rig, complaints):
    module_page.set_viewport_size(DESKTOP)
    sign_in(module_page, rig)
    yield module_page
    module_page.goto(f"{rig.url}/#/elsewhere")  # before its run is deleted
    module_page.get_by_text("No such page").wait_for()
