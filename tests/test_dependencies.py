"""What `pip install .` brings. `make test-oldest` and `make test-newest` try the versions."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
PACKAGES = [
    ROOT / path for path in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
]
DECLARED = [*map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dask"])]


def imported_packages():
    for path in (path for package in PACKAGES for path in package.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_all_that_is_imported_is_declared():
    foreign = {*imported_packages()} - sys.stdlib_module_names - {path.name for path in PACKAGES}
    providers = packages_distributions()
    needed = {canonicalize_name(providers[package][0]) for package in foreign}
    needed.add("nbformat")  # plotly imports it to show `plot()`, and does not declare it
    assert needed - {requirement.name for requirement in DECLARED} == set()


def test_every_dependency_has_a_floor():
    floored = {each.name for each in DECLARED if any(s.operator == ">=" for s in each.specifier)}
    assert {requirement.name for requirement in DECLARED} == floored


def test_an_intel_mac_gets_the_last_numba_that_has_wheels_for_it():
    def allowed(platform, machine):
        versions = ["0.61.2", "0.62.1", "0.63.0", "1.0"]
        computer = {"sys_platform": platform, "platform_machine": machine}
        for each in DECLARED:
            if each.name == "numba" and (not each.marker or each.marker.evaluate(computer)):
                versions = list(each.specifier.filter(versions))
        return versions

    assert allowed("darwin", "x86_64") == ["0.62.1"]
    assert allowed("darwin", "arm64") == allowed("linux", "x86_64") == ["0.62.1", "0.63.0"]
