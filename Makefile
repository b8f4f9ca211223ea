PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test test-compose test-oldest test-newest lint format pins clean

run: .venv/installed
	$(BIN)/evopool fit examples/concrete.csv

test: lint
	.ci/install-programs
	$(BIN)/pytest

# Needs a Docker engine. COMPOSE="docker-compose" or DOCKER="sudo docker" changes the commands.
test-compose: .venv/installed-for-tests
	$(BIN)/pytest -x tests/compose/on_an_engine.py

# These need uv. Each tries the main job in a clean venv, at one end of pyproject.toml's ranges.
test-oldest:
	.ci/test-versions lowest-direct

test-newest:
	.ci/test-versions highest

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/installed-for-tests
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Needs uv. `make pins PINS=--upgrade` moves every pin to the newest release.
pins:
	uv pip compile pyproject.toml --extra dask --extra test --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt $(PINS)

clean:
	rm -rf .venv dist .hypothesis .*_cache

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "evopool needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing evopool into .venv"
	$(INSTALL) -e .
	@touch $@

.venv/installed-for-tests: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing evopool and its test tools into .venv"
	$(INSTALL) -e '.[test]'
	@touch $@ .venv/installed
