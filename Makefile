PYTHON ?= python3
VENV ?= .venv
CUDA ?= 13
BIN := $(VENV)/bin

.PHONY: sonar test lint docs bench gpu-check mpi-bench clean

sonar: $(VENV)/.base
	$(BIN)/python examples/sonar.py $(ARGS)

test: $(VENV)/.extra-test
	$(BIN)/python -m pytest $(ARGS)

lint: $(VENV)/.extra-test $(VENV)/.extra-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.extra-docs
	$(BIN)/mkdocs build --strict

bench: $(VENV)/.extra-bench
	$(BIN)/python benchmarks/speed.py $(ARGS)

gpu-check: $(VENV)/.extra-test $(VENV)/.extra-bench $(VENV)/.extra-cuda$(CUDA)
	$(BIN)/python benchmarks/gpu.py $(ARGS)

mpi-bench: $(VENV)/.extra-devices
	$(BIN)/python benchmarks/mpi.py $(ARGS)

clean:
	rm -rf $(VENV) build site *.egg-info

$(VENV)/.base: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.extra-%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
