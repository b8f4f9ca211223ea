"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from evopool_core.protocol.access import sign_in_link

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 740}
CHARTS = ".chart .marks"


@contextmanager
def open_browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        raise FileNotFoundError("this needs chromium on PATH: .ci/install-programs installs it")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()


def sign_in(page, rig):
    page.goto(sign_in_link(rig.url, rig.store.sign_in_code()))
    page.get_by_role("heading", name="Runs", exact=True).wait_for()
