PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test docs

demo: .venv/demo-ready
	$(BIN)/python examples/demo.py build/demo

test: .venv/dev-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/mkdocs build --strict --quiet
	$(BIN)/pytest --numprocesses 2 --dist loadfile

docs: .venv/dev-ready
	$(BIN)/mkdocs build --strict

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/demo-ready: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/dev-ready: pyproject.toml | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch $@
