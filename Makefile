PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-cluster test-install test-manual

demo: .venv/.has-base
	$(BIN)/snakemake --cores 2

test: lint
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow examples/host/Snakefile scripts/snakesweep/cli/starter/Snakefile
	$(BIN)/lint-imports

# Runs the commands that the README, the task pages and the examples show.
test-manual: .venv/.has-dev
	$(BIN)/pytest -m manual -n 2 --dist worksteal

# Needs root on Debian: it installs Slurm and two MPIs, and runs two nodes on loopback.
test-cluster: .venv/.has-dev .venv/.has-cluster
	tests/cluster/slurm.sh up
	$(BIN)/pytest -m cluster; status=$$?; tests/cluster/slurm.sh down; exit $$status

# Installs the wheel, and the last commit from a git URL, in new virtual environments. With
# micromamba on PATH, it also sweeps in real conda environments.
test-install: .venv/.has-dev
	$(BIN)/pytest -m install

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.has-base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
