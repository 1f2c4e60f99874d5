PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# One cache for the demo and every test process, since compiling is most of a cold run.
export CIRCLET_CACHE_DIR ?= $(CURDIR)/build/cache

PYTEST := $(BIN)/pytest -q -n 2
LIST_BACKENDS := from circlet.native.codegen.backends import available_instruction_sets as available; \
	print(*(isa.code.__name__ for isa in available()))
MODELS ?= models/digits
GUARDED := tests/kernels tests/native/test_rounding.py tests/targets/test_arithmetic.py \
	tests/conformance/test_case_folders.py::test_case

.PHONY: demo bench test lint test-suite test-guard test-install clean
.NOTPARALLEL:

demo: $(VENV)/.installed
	$(BIN)/circlet run models/digits/digits.circle models/digits/sample.png --labels models/digits/labels.txt

bench: $(VENV)/.installed-test
	$(BIN)/python tools/benchmark.py $(MODELS) $(OPTIONS)

test: lint test-suite test-guard test-install

lint: $(VENV)/.installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

test-suite: $(VENV)/.installed-test
	$(PYTEST)

test-guard: $(VENV)/.installed-test
	set -e; backends=$$($(BIN)/python -c '$(LIST_BACKENDS)'); threads=2; \
	for backend in $$backends; do \
		echo "$$backend, threads=$$threads"; \
		$(PYTEST) --guard --backend $$backend --threads $$threads $(GUARDED); threads=1; \
	done

test-install: $(VENV)/.installed-test
	$(PYTEST) -m installs tests/test_package.py

clean:
	rm -rf build dist .mypy_cache .pytest_cache .ruff_cache

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	$(BIN)/python -m compileall -q interpreter generated
	touch $@

$(VENV)/.installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[test]"
	$(BIN)/python -m compileall -q interpreter generated
	touch $@ $(VENV)/.installed
