NEEDED := $(shell cat .python-version)
PYTHON ?= $(if $(shell python$(NEEDED) -c 'print(1)' 2> /dev/null),python$(NEEDED),python3)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint requirements.lock --editable
# pip would compile on one core, and the libraries' own tests too. Like pip, this passes over a file that does not compile.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ .venv/lib workflow/neuroddx || true
PYTEST := $(BIN)/pytest -q -n 2 --dist loadfile

.PHONY: install demo test test-slow lint lock schemas python

install: .venv/has-product

demo: .venv/has-product
	$(BIN)/neuroddx run config/demo.yaml

test: .venv/has-test
	$(PYTEST)

test-slow: .venv/has-test
	$(PYTEST) -m slow

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint --configfile config/demo.yaml

# Write workflow/schemas from the typed settings, columns and stored model.
schemas: .venv/has-product
	$(BIN)/python workflow/schemas/generate.py

# Pin the latest release of each library that the others allow.
lock: python
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	$(BIN)/pip freeze --exclude-editable > requirements.lock
	touch .venv/made .venv/has-product .venv/has-test .venv/has-lint

python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < tuple(map(int, "$(NEEDED)".split("."))))' 2> /dev/null || { \
	  echo "neuroddx needs Python $(NEEDED) or later, and '$(PYTHON) --version' says: $$($(PYTHON) --version 2>&1 | head -1)"; \
	  echo "Get it with one of these, or from python.org:"; \
	  echo "  uv python install $(NEEDED)"; \
	  echo "  conda create -n py$(NEEDED) -c conda-forge python=$(NEEDED) && conda activate py$(NEEDED)"; \
	  echo "If it is not on your PATH then, name it: make PYTHON=/path/to/python$(NEEDED) demo"; \
	  exit 1; } >&2

# An environment that an earlier Python made is cleared.
.venv/made: .python-version
	@$(MAKE) --no-print-directory python
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/has-product: .venv/made pyproject.toml requirements.lock
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/has-%: .venv/made pyproject.toml requirements.lock
	$(INSTALL) '.[$*]'
	$(COMPILE)
	touch $@ .venv/has-product
