VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint

# Pass options on with ARGS, such as: make run ARGS="products.csv --port 8000"
run: .venv/installed
	$(BIN)/convrec serve --admin $(ARGS)

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python$(VERSION):
	@$(PYTHON) -V | grep -qF ' $(VERSION).' || { echo "convrec needs Python $(VERSION); install it, or name it: make run PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv --clear .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python$(VERSION)
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python$(VERSION)
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed
