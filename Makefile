PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --constraint constraints.txt
# Tests often wait, so three keep two cores busy. tests/support/needs.py puts the long files first.
PYTEST := $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

.PHONY: run test quick check bench

# The embedded engine is installed only if the settings name no hosted model.
run: .venv/.run-installed
	@$(MAKE) --silent --question .venv/.local-installed \
		|| ! $(BIN)/python -m app.cli.uses_embedded_model $(ARGS) \
		|| $(MAKE) --no-print-directory .venv/.local-installed
	$(BIN)/askserve serve $(ARGS)

test: .venv/.test-installed
	$(PYTEST) $(ARGS)

quick: .venv/.test-installed
	$(PYTEST) --quick $(ARGS)

check: .venv/.test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.test-installed
	$(INSTALL) --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks.callers growth
	$(BIN)/python -m benchmarks.side_by_side $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "AskServe needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.run-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/.local-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[local]'
	@touch $@

.venv/.test-installed: pyproject.toml client/pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[local,traces,dev]' --editable client
	@touch $@ .venv/.run-installed .venv/.local-installed
