"""How the pages reach a browser: their headers, the wheel, and the link that signs in."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder

from evopool_core.report.page import FOLDER as REPORT
from evopool_services.dashboard.assets import FOLDER
from tests.rigs.cluster import TOKEN, open_rig, wait_for

ROOT = Path(__file__).parents[2]
STORE = (sys.executable, "-m", "evopool_services.api")


@pytest.fixture(scope="module")
def store():
    """A store that makes its own token, and is told to print its link."""
    with open_rig() as rig:
        rig.start_redis()
        settings = ("EVOPOOL_TOKEN=", "EVOPOOL_TOKEN_FILE=token", f"EVOPOOL_LINK_URL={rig.url}")
        rig.start("store", "env", *settings, *STORE, "--port", rig.port)
        rig.store.patience_seconds = 120
        rig.store.request("GET", "/healthz")
        yield rig


@pytest.fixture
def http(store):
    with httpx.Client(base_url=store.url, trust_env=False, timeout=60) as http:
        yield http


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_a_page_runs_only_the_stores_own_files_and_they_can_be_kept(http, path):
    page = http.get(path)
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy
    files = re.findall(r'(?:src|href)="(static/.*?)"', page.text)
    assert len(files) > 3
    for file in files:
        assert "immutable" in http.get(file).headers["Cache-Control"]


def test_files_are_compressed_for_those_who_ask_and_others_are_not_served(http):
    folder = re.search(r"static/\w+", http.get("/").text)[0]
    packed = http.get(f"{folder}/styles/findings.css")
    plain = http.get(f"{folder}/styles/findings.css", headers={"Accept-Encoding": "identity"})
    assert packed.content == plain.content
    assert packed.num_bytes_downloaded < plain.num_bytes_downloaded / 2
    for path in (f"{folder}/..%2Fassets.py", f"{folder}/index.html", "static/old/app.js"):
        assert http.get(path).status_code == 404


def test_the_wheel_holds_every_static_file(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    wanted = {path.relative_to(ROOT / "services").as_posix() for path in FOLDER.rglob("*.*")}
    shared = (path for path in REPORT.glob("*/*") if path.suffix != ".pyc")
    wanted |= {path.relative_to(ROOT / "shared").as_posix() for path in shared}
    with zipfile.ZipFile(wheel) as archive:
        assert len(wanted) > 10 and wanted <= set(archive.namelist())


def test_the_store_logs_a_link_to_its_own_token_and_none_to_a_given_one(store, http):
    def token_behind(text):
        code = re.search(rf"{store.url}/#code=(\S+)", text)[1]
        return http.post("/v1/sign-in", headers={"Evopool-Code": code}).json()["token"]

    token = (store.folder / "token").read_text().strip()
    assert token not in store.log("store")
    assert token_behind(store.log("store")) == token

    store.start("other", "env", "EVOPOOL_LINK_URL=http://here", *STORE, "--port", store.port)
    wait_for(lambda: store.children["other"].process.poll())  # the port is taken
    assert "The dashboard: http://here\n" in store.log("other")
    assert TOKEN not in store.log("other")

    command = ["env", f"EVOPOOL_TOKEN={token}", *STORE, "link", "--port", str(store.port)]
    assert token_behind(subprocess.check_output(command, text=True)) == token
