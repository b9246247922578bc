PYTHON ?= python3
BIN := .venv/bin

# `make demo TORCH=cuda` takes PyPI's build of torch, which on Linux is the CUDA one: several gigabytes.
TORCH ?= cpu
TORCH_VERSION := 2.13.0
TORCH_CPU_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: demo test lint graphs any-schema

demo: .venv/installed
	$(BIN)/turnstate demo

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Export the shipped model's graphs again, after a change to a file that defines its networks.
graphs: .venv/installed
	$(BIN)/python -c 'from turnstate.assembly.directory import renew_shipped_graphs; renew_shipped_graphs()'

# Trains the model that follows any schema, which takes many hours. docs/any-schema.md has the data that it needs.
PROCESSES ?= 1
any-schema: .venv/installed-dev
	cd benchmarks && for run in first second; do \
		../$(BIN)/torchrun --standalone --nproc-per-node $(PROCESSES) -m anyschema.train $$run || exit; \
	done
	cd benchmarks && ../$(BIN)/python -m anyschema.publish second ../any-schema-model

.venv/created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("turnstate needs Python 3.11 or later, and $(PYTHON) is %d.%d. Name a newer one, as in: make PYTHON=python3.12" % sys.version_info[:2])'
	@echo "[1/3] Creating .venv"
	$(PYTHON) -m venv .venv
	@touch $@

.venv/torch-$(TORCH): .venv/created
	@echo "[2/3] Installing torch $(TORCH_VERSION) ($(TORCH))"
	@rm -f .venv/torch-*
ifeq ($(shell uname -s) $(TORCH),Linux cpu)
	@# A mirror that pip is set up with may have the CPU build; otherwise it comes from PyTorch's own index.
	@$(BIN)/pip install --no-deps torch==$(TORCH_VERSION)+cpu 2>/dev/null || \
		$(BIN)/pip install --no-deps torch==$(TORCH_VERSION)+cpu --index-url $(TORCH_CPU_INDEX)
else
	$(BIN)/pip install --no-deps 'torch===$(TORCH_VERSION)'
endif
	@touch $@

.venv/installed: .venv/torch-$(TORCH) setup.cfg
	@echo "[3/3] Installing turnstate and its other dependencies"
	$(BIN)/pip install --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --editable '.[dev]'
	@touch $@
