# Each checkout gets its own environment, away from the checkout: CmdStan cannot live under a path with spaces.
ENVIRONMENT ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dialectloss/environments/$(firstword $(shell pwd -P | cksum))
CONDA ?= $(firstword $(shell command -v micromamba || command -v mamba || command -v conda) $(MAMBA_EXE) $(CONDA_EXE))
READY := $(ENVIRONMENT)/conda-meta/dialectloss-ready
RUN_IN = $(CONDA) run $(if $(filter conda,$(notdir $(CONDA))),--no-capture-output) --prefix
IN_ENVIRONMENT = $(RUN_IN) $(ENVIRONMENT)
PEERS ?= $(ENVIRONMENT)-peers
FLOORS ?= $(ENVIRONMENT)-floors

ifeq ($(CONDA),)
$(error Install micromamba, mamba or conda first: see https://mamba.readthedocs.io or https://conda-forge.org/download)
endif
ifneq ($(words $(ENVIRONMENT)),1)
$(error CmdStan cannot be installed under a path with spaces. Name another: make ENVIRONMENT=/some/directory)
endif

WHEEL_TEST ?= $(ENVIRONMENT)-wheel

.PHONY: run test wheel test-wheel floors lint benchmark environment

run: $(READY)
	$(IN_ENVIRONMENT) dialectloss run . $(ARGS)

test: $(READY)
	$(IN_ENVIRONMENT) pytest $(ARGS)

# A platform wheel with the Stan programs compiled, which needs no CmdStan, conda or compiler.
wheel: $(READY)
	rm -f dist/dialectloss-*-linux_*.whl
	HATCH_BUILD_HOOKS_ENABLE=true $(IN_ENVIRONMENT) python -m build --no-isolation --wheel

# Install that wheel with only its declared dependencies, and run the example to its report outside the environment.
test-wheel: wheel
	rm -rf $(WHEEL_TEST)
	$(IN_ENVIRONMENT) python -m venv $(WHEEL_TEST)
	$(WHEEL_TEST)/bin/pip install --quiet dist/dialectloss-*-linux_*.whl
	$(WHEEL_TEST)/bin/dialectloss init $(WHEEL_TEST)/analysis
	env -u CMDSTAN DIALECTLOSS_CACHE=$(WHEEL_TEST)/cache $(WHEEL_TEST)/bin/dialectloss run $(WHEEL_TEST)/analysis
	test -s $(WHEEL_TEST)/analysis/results/example/report.html
	test ! -e $(WHEEL_TEST)/cache

# The tests again, with the lowest version of each dependency that pyproject.toml allows.
floors: $(READY)
	$(IN_ENVIRONMENT) uv venv --clear $(FLOORS)
	$(IN_ENVIRONMENT) uv pip install --python $(FLOORS) --resolution lowest-direct --requirements pyproject.toml
	$(IN_ENVIRONMENT) uv pip install --python $(FLOORS) --editable ".[test]"
	$(IN_ENVIRONMENT) $(FLOORS)/bin/python -m pytest -k "not slurm" $(ARGS)

lint: $(READY)
	$(IN_ENVIRONMENT) ruff check
	$(IN_ENVIRONMENT) ruff format --check
	$(IN_ENVIRONMENT) mypy
	$(IN_ENVIRONMENT) lint-imports
	$(IN_ENVIRONMENT) snakefmt --check Snakefile workflow/rules

benchmark: $(READY) $(PEERS)/bin/Rscript
	$(IN_ENVIRONMENT) python -m benchmarks --peers "$(RUN_IN) $(PEERS)" $(ARGS)

environment: $(READY)
	@echo "To use it: $(notdir $(CONDA)) activate $(ENVIRONMENT)"

$(READY): environment.yml pyproject.toml
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true \
	$(CONDA) env $(if $(wildcard $(ENVIRONMENT)/conda-meta),update,create) --quiet --prefix $(ENVIRONMENT) --file environment.yml
	$(IN_ENVIRONMENT) dialectloss --version
	touch $@

$(PEERS)/bin/Rscript:
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create --quiet --prefix $(PEERS) --file benchmarks/peers.yml
