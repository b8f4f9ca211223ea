"""The cache of machine code, on a function that compiles in a moment."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from evopool_core.kernel.compiling import entry_point, load_or_compile

ROOT = Path(__file__).parents[2]


def triple(number: int) -> int:
    return 3 * number


def has_to_compile():
    entry, compilations = entry_point(triple), []
    load_or_compile(entry, lambda: compilations.append(1))
    assert entry(14) == 42
    return bool(compilations)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOPOOL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-100],
    "zeroed in the machine code": lambda content: content[:400] + bytes(400) + content[800:],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_once(folder, damage):
    assert [has_to_compile(), has_to_compile()] == [True, False]
    (file,) = folder.iterdir()
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [has_to_compile(), has_to_compile()] == [True, False]


def test_a_folder_that_cannot_be_written_costs_only_time(folder):
    folder.touch()
    assert [has_to_compile(), has_to_compile()] == [True, True]


def test_unlike_processors_share_no_file(folder):
    assert has_to_compile()
    (own,) = folder.iterdir()
    content = own.read_bytes()
    program = f"from {__name__} import has_to_compile; assert has_to_compile()"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic"}
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=ROOT, check=True)
    assert len(list(folder.iterdir())) == 2 and own.read_bytes() == content
    assert not has_to_compile()
