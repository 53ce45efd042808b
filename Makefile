# Each target installs what it needs into .venv. In a conda environment, add VENV=$CONDA_PREFIX.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: lab test quick lint bench packing notebooks picture

lab: $(VENV)/.installed
	$(BIN)/toolkit lab . $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest $(ARGS)

# For the inner loop: fewer random examples, and no browser, real scheduler, notebook or trace.
quick: $(VENV)/.installed-dev
	TOOLKIT_EXAMPLES=10 TOOLKIT_TRACES= $(BIN)/python -m pytest -q -n 2 tests \
		--ignore tests/browser --ignore tests/real --ignore tests/notebooks $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

packing: $(VENV)/.installed
	$(BIN)/python -m tests.benchmarks.packing

notebooks: $(VENV)/.installed-dev
	$(BIN)/python -m tests.notebooks.refresh $(ARGS)

picture: $(VENV)/.installed-dev
	$(BIN)/python -m tests.browser.picture

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The toolkit needs Python 3.11 or later, and $(PYTHON) is %d.%d. Name another: make lab PYTHON=python3.12" % sys.version_info[:2])'
	test -e $(VENV) || is_new=1; $(PYTHON) -m venv $(VENV) || { test -z "$$is_new" || rm -rf $(VENV); exit 1; }

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[devices]'
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dask,devices,dev]'
	touch $@ $(VENV)/.installed
