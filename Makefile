PYTHON ?= python3
OLDEST_PYTHON ?= 3.10
NEWEST_PYTHON ?= 3.13
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-clients lint test-matrix bench soak

demo: .venv/.base
	$(BIN)/litellm-glm demo

test: lint
	$(BIN)/pytest -q -n 2 --dist loadfile

test-clients: .venv-clients/.installed
	.venv-clients/bin/pytest -q tests/clients

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-matrix: .venv/.dev
	scripts/matrix.sh $(OLDEST_PYTHON) $(NEWEST_PYTHON)

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/.bench
	$(BIN)/python -m benchmarks.soak $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[proxy,dev]'
	touch $@ .venv/.base

.venv/.bench: .venv/.dev
	$(INSTALL) --editable '.[bench]'
	touch $@

.venv-clients/.installed: pyproject.toml constraints.txt tests/clients/requirements.txt
	$(PYTHON) -m venv .venv-clients
	.venv-clients/bin/python -m pip install --quiet --constraint constraints.txt \
		--editable '.[proxy]' --requirement tests/clients/requirements.txt
	touch $@
