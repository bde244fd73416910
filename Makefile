PYTHON ?= python3
VENV ?= .venv
CUDA ?= 13
KINDS ?= wheel sdist git
BIN := $(VENV)/bin

.PHONY: sonar test test-oldest strain install-check lint docs bench gpu-check mpi-bench clean

sonar: $(VENV)/.base
	$(BIN)/python examples/sonar.py $(ARGS)

# On another Python, with the newest libraries: make test PYTHON=python3.13 VENV=.venv-3.13
# In one process, as a debugger needs: make test ARGS="-n 0"
test: $(VENV)/.extra-test
	$(BIN)/python -m pytest -n logical --maxprocesses 8 --dist worksteal $(ARGS)

# With every library at the lower bound that setup.cfg gives it. PYTHON must be 3.11.
test-oldest:
	mkdir -p $(VENV)-oldest
	sed -n 's/^  *\([a-z0-9-]*\)>=\([0-9.]*\).*/\1==\2/p' setup.cfg > $(VENV)-oldest/bounds.txt
	$(MAKE) test VENV=$(VENV)-oldest PIP_FLAGS="--constraint $(VENV)-oldest/bounds.txt"

# Kills, a full disk, threads and long runs, at full size. `make test` has them small.
strain: $(VENV)/.extra-test
	NANONET_FULL_STRAIN=1 $(BIN)/python -m pytest -q -rP --show-capture=stdout tests/strain $(ARGS)

# Installs each of KINDS into an empty environment, and uses it there.
install-check: $(VENV)/.extra-release
	$(BIN)/python tests/install.py $(KINDS)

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
	rm -rf $(VENV) $(VENV)-oldest build site *.egg-info

$(VENV)/.base: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable .
	touch $@

$(VENV)/.extra-%: $(VENV)/.base
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable ".[$*]"
	touch $@
