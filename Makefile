# `make run` and `make test` set up everything that they need, in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEVICE ?= cpu

# PyCUDA is built from source, which takes both the driver and the toolkit.
GPU := $(shell nvidia-smi -L >/dev/null 2>&1 && command -v nvcc >/dev/null && echo gpu)

.PHONY: run repl test lint bench clean

run: $(VENV)/.has-base
	$(BIN)/schemecu examples/saxpy.scm

repl: $(VENV)/.has-base
	$(BIN)/schemecu

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto --device $(DEVICE)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-plot
	$(BIN)/schemecu bench

clean:
	rm -rf $(VENV) dist .mypy_cache .ruff_cache .pytest_cache .import_linter_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "schemecu needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.$(if $(GPU),[gpu])'
	touch $@

# mypy reads the types of the optional packages, which the tests install.
$(VENV)/.has-lint: $(VENV)/.has-test

$(VENV)/.has-%: $(VENV)/.has-base
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
