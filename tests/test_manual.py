"""The manual's examples run, and its links lead somewhere. docs/contributing.md has the rules."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rigs.cluster import TOKEN, open_rig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
GALLERY = ROOT / "docs/gallery.md"
BLOCK = re.compile(r"^```(.*)\n((?s:.*?))^```$", re.MULTILINE)
RUNNERS = {
    "sh": ["bash", "-euo", "pipefail"],
    "python": [sys.executable, "-W", "error::UserWarning"],
}
NOT_FOR_A_TEST = re.compile(r"\b(make|pip|docker|evopool up|evopool-worker|-m benchmarks)\b|://")
DOCUMENTED_URL = "http://127.0.0.1:8000"
MOST = {"seconds": 0.3, "evaluations": 3000}


def examples(page, language):
    return "\n".join(code for info, code in BLOCK.findall(page.read_text()) if info == language)


def with_small_budgets(code):
    def cut(budget):
        return budget[1] + (
            budget[3] if float(budget[3]) < MOST[budget[2]] else str(MOST[budget[2]])
        )

    return re.sub(r'((seconds|evaluations)(?:[= ]|\\?": ))(\d[\d_.e]*)', cut, code)


@pytest.fixture(scope="module")
def cluster_url():
    with open_rig() as rig:
        rig.start_all(workers=1)
        yield rig.url


def printed_by(code, language, folder):
    shutil.copytree(ROOT / "examples", folder / "examples")
    (folder / "page").write_text(code)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*RUNNERS[language], "page"],
        cwd=folder,
        env=os.environ | {"PATH": path, "EVOPOOL_TOKEN": TOKEN, "no_proxy": "*"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("page", "language"),
    [
        (page, language)
        for page in PAGES
        for language in RUNNERS
        if page != GALLERY and examples(page, language)
    ],
    ids=lambda value: str(value).removeprefix(f"{ROOT}/"),
)
def test_the_examples_run(page, language, tmp_path, request):
    code = with_small_budgets(examples(page, language))
    assert not NOT_FOR_A_TEST.search(re.sub(f"#.*|{DOCUMENTED_URL}", "", code)), (
        "mark that block as `skip`"
    )
    if DOCUMENTED_URL in code:
        code = code.replace(DOCUMENTED_URL, request.getfixturevalue("cluster_url"))
    printed_by(code, language, tmp_path)
    for report in re.findall(r"--report (\S+)", code):
        assert "<math" in (tmp_path / report).read_text()


def test_the_gallery_prints_what_it_shows(tmp_path):
    shown = [line for line in examples(GALLERY, "text").splitlines() if line]
    assert shown
    assert printed_by(examples(GALLERY, "python"), "python", tmp_path).splitlines() == shown


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
    assert [p.name for p in PAGES[2:] if f"(docs/{p.name})" not in PAGES[0].read_text()] == []
