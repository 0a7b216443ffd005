# The Python of .python-version where it is installed, or else the default one. pyenv answers with
# its default only outside this folder. `make PYTHON=...` names another.
VERSION := $(shell cat .python-version)
EXECUTABLE := -c 'import sys; print(sys.executable)'
PYTHON ?= $(shell python$(VERSION) $(EXECUTABLE) 2> /dev/null || (cd / && python3 $(EXECUTABLE)))
COMMA := ,
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --constraints requirements.lock

.PHONY: example test lint benchmark lock

example: .venv/plain-installed
	$(BIN)/genecad example -o out

test: lint
	PATH="$(CURDIR)/$(BIN):$$PATH" OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadfile

lint: .venv/test-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: .venv/plain-installed
	$(BIN)/python benchmarks/augustus.py

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --universal --python-version $(VERSION) --all-extras \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/uv: .python-version
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < ($(subst .,$(COMMA),$(VERSION))))' || { \
		echo "genecad needs Python $(VERSION) or later. Name one with: make PYTHON=/path/to/python"; exit 1; }
	"$(PYTHON)" -m venv --clear .venv
	$(BIN)/pip install --quiet uv
	touch $@

.venv/plain-installed: pyproject.toml requirements.lock $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/test-installed: pyproject.toml requirements.lock $(BIN)/uv
	$(INSTALL) --editable ".[test]"
	touch $@
