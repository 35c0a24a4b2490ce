PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt

# The tests start many processes, each of which would compile the source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo lint quick test lock

install: .venv/installed

.venv/packages: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed: .venv/packages
	$(BIN)/skywave compile
	touch $@

.venv/installed-for-tests: .venv/packages
	$(PIP) --no-compile --editable '.[audio,cluster,postgres,semantic,dev]'
	touch $@

demo: install
	$(BIN)/skywave demo

lint: .venv/installed-for-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

# The models, the store and the API, with no browser or server.
quick: .venv/installed-for-tests install
	$(BIN)/ruff check .
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal --engine sqlite -m "not only_on" \
		--ignore tests/graph/test_workers.py tests/profiles tests/graph tests/server/api

test: .venv/installed-for-tests
	.ci/system-packages
	$(MAKE) --jobs=2 install lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# Pins every dependency anew. Needs uv.
lock:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt
