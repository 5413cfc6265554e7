PYTHON ?= python3
OLDEST_PYTHON ?= 3.10
NEWEST_PYTHON ?= 3.13
NEWEST_LITELLM := 1.116.0
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := pytest -q -n 2 --dist loadfile
WITH_LITELLM := tests/plugin tests/memory

.PHONY: demo test test-latest test-agents test-hosts test-clients lint test-matrix bench soak

demo: .venv/.base
	$(BIN)/litellm-glm demo

test: lint .venv-newest/.installed
	$(BIN)/$(PYTEST)
	.venv-newest/bin/$(PYTEST) $(WITH_LITELLM)

test-latest: .venv/.dev
	scripts/environment.sh .venv-latest $(BIN)/python
	.venv-latest/bin/$(PYTEST) $(WITH_LITELLM)

test-agents: .venv/.dev
	scripts/test_agents.sh $(ARGS)

test-hosts: .venv-hosts/.installed
	$(BIN)/pytest -q tests/hosts $(ARGS)

test-clients: .venv-clients/.installed
	.venv-clients/bin/pytest -q tests/clients

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-matrix: .venv/.dev
	scripts/matrix.sh $(OLDEST_PYTHON) $(NEWEST_PYTHON) $(NEWEST_LITELLM)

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

.venv-newest/.installed: .venv/.dev Makefile scripts/environment.sh
	scripts/environment.sh .venv-newest $(BIN)/python $(NEWEST_LITELLM)
	touch $@

.venv-hosts/.installed: scripts/install_hosts.sh tests/hosts/requirements.txt | .venv/.dev
	scripts/install_hosts.sh $(BIN)/python
	touch $@

.venv-clients/.installed: pyproject.toml constraints.txt tests/clients/requirements.txt
	$(PYTHON) -m venv .venv-clients
	.venv-clients/bin/python -m pip install --quiet --constraint constraints.txt \
		--editable '.[proxy]' --requirement tests/clients/requirements.txt
	touch $@
