PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
# The oldest LiteLLM that we support has no build for our Python.
OLDEST_PYTHON ?= 3.14
OLDEST_LITELLM := 1.108.22
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
PYTEST := pytest -q -n 2 --dist loadfile
# In an environment of its own: it needs a newer rich than LiteLLM's proxy allows.
LINT_IMPORTS := $(BIN)/uvx --quiet --python $(BIN)/python --from import-linter==2.18 lint-imports
WITH_LITELLM := tests/plugin tests/memory

.PHONY: demo test test-latest test-agents test-hosts test-clients lint test-matrix bench soak

demo: .venv/.base
	$(BIN)/litellm-glm demo

test: lint
	$(BIN)/$(PYTEST)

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
	$(LINT_IMPORTS)

test-matrix: .venv/.dev
	scripts/environment.sh .venv-matrix $(OLDEST_PYTHON) $(OLDEST_LITELLM)
	.venv-matrix/bin/$(PYTEST)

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

.venv-hosts/.installed: scripts/install_hosts.sh tests/hosts/requirements.txt | .venv/.dev
	scripts/install_hosts.sh
	touch $@

.venv-clients/.installed: pyproject.toml constraints.txt tests/clients/requirements.txt
	$(PYTHON) -m venv --clear .venv-clients
	grep -v '^regex==' constraints.txt >.venv-clients/constraints.txt # instructor needs an older one
	.venv-clients/bin/python -m pip install --quiet --constraint .venv-clients/constraints.txt \
		--editable '.[proxy]' --requirement tests/clients/requirements.txt
	touch $@
