PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test live lint docs bench

demo: .venv/run
	$(BIN)/python graph-workflows/examples/09_complete_system.py

test: .venv/dev
	$(BIN)/python -m pytest -n auto --dist worksteal

live: .venv/dev
	$(BIN)/python tests/live/play_samples.py $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/dev
	$(BIN)/python docs/generators/pages.py

bench: .venv/dev
	$(BIN)/python benchmarks/run.py $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/run: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements.txt
	@touch $@

.venv/dev: requirements-dev.txt requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements-dev.txt
	@touch $@ .venv/run
