PYTHON ?= python3
VENV ?= .venv
TESTS ?= $(addprefix tests/,model documents project hardware kubernetes nodes rules test_golden.py)
BIN := $(VENV)/bin
TOOLS := $(CURDIR)/.tools
export PATH := $(abspath $(BIN)):$(TOOLS)/bin:$(PATH)

.PHONY: generate test quick lint docs bench tools

generate: $(VENV)/.installed  ## Render the example project into out/
	$(BIN)/fleetgen generate

test: $(VENV)/.installed-dev  ## Every test; those that lack a program or data skip, and say why
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

quick: $(VENV)/.installed-dev  ## The fast tests of the core, or of TESTS=tests/editing
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -q -m "not slow" $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed  ## Rewrite the generated references in docs/
	$(BIN)/python -m scripts.references

bench: $(VENV)/.installed
	$(BIN)/python -m benchmarks.commands --beside 393a733
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.advice

tools: $(TOOLS)/.installed-slurm  ## Kubernetes, Helm and actionlint from conda-forge, and Debian's Slurm; needs micromamba

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[dev]"
	touch $@

$(TOOLS)/.installed:
	micromamba create --yes --quiet --prefix $(TOOLS) --channel conda-forge \
	    kubernetes-server=1.34 kubernetes-client=1.34 etcd kubernetes-helm helmfile actionlint openssl
	touch $@

$(TOOLS)/.installed-slurm: scripts/unpack-slurm | $(TOOLS)/.installed
	scripts/unpack-slurm $(TOOLS)
	touch $@
