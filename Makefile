VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check install --quiet
UV := $(CURDIR)/.tools/uv
RECIPE := setup.cfg pyproject.toml constraints.txt

.PHONY: run demo test fuzz lint bench docs constraints

run: $(VENV)/.installed  ## Serve on port 8000. Flags go in ARGS.
	@$(BIN)/unfurld serve $(ARGS)

demo: $(VENV)/.installed  ## Serve beside a sample site, which needs no internet.
	@$(BIN)/unfurld demo $(ARGS)

# The tests often wait for other processes, so four run at once to keep two cores busy.
# With SLOW=1 only two run at once, because the slow tests' clusters and browsers need the CPU.
# The source is compiled first. Under PYTHONDONTWRITEBYTECODE, every process would compile it again.
test: $(VENV)/.installed-dev  ## SLOW=1 adds the slow tests. A missing server skips its tests.
	@$(BIN)/python -m compileall -q unfurld cache frontends metrics ops workers
	$(BIN)/pytest --dist loadfile $(if $(SLOW),-n 2,-n 4 -m "not slow") $(ARGS)

fuzz: $(VENV)/.installed-dev  ## ARGS are the seconds for each target, then any names of targets.
	@$(PIP) atheris
	$(BIN)/python -m tests.fuzz $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: $(VENV)/.installed
	$(BIN)/unfurld bench $(ARGS)

docs: $(VENV)/.installed  ## Write the settings reference.
	$(BIN)/python -m unfurld.ops.cli.settings_docs docs/settings.md

constraints: $(VENV)/.installed-dev  ## Pin the versions that are installed.
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

# Any python3 can install uv. It runs outside the checkout, where pyenv does not read .python-version.
$(BIN)/python:
	@if $(PYTHON) -V >/dev/null 2>&1; then $(PYTHON) -m venv $(VENV); else \
		echo "$(PYTHON) is not on PATH, so uv will find or download Python $(VERSION)" && \
		(cd / && python3 -m venv "$(UV)") && "$(UV)/bin/pip" install --quiet uv && \
		"$(UV)/bin/uv" venv --quiet --seed --python $(VERSION) $(VENV); fi

$(VENV)/.installed: $(RECIPE) | $(BIN)/python
	@echo "Installing unfurld into $(VENV)"
	@$(PIP) -c constraints.txt -e .
	@touch $@

$(VENV)/.installed-dev: $(RECIPE) | $(BIN)/python
	@echo "Installing unfurld and its development tools into $(VENV)"
	@$(PIP) -c constraints.txt --group dev -e ".[browser,heic,load,memcached,mongodb]"
	@touch $(VENV)/.installed $@
