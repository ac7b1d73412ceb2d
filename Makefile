PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint compiled test-cluster test-install test-slow

demo: .venv/.has-base
	$(BIN)/snakemake --cores 2

test: lint compiled
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow examples/host/Snakefile scripts/snakesweep/cli/starter/Snakefile
	$(BIN)/lint-imports

# As pip does on a plain install. Under PYTHONDONTWRITEBYTECODE, each of the tests' many starts of
# Snakemake would otherwise compile the package again.
compiled: .venv/.has-dev
	$(BIN)/python -m compileall -q scripts

# The long sweeps: the README, the task pages, the examples, repeated kills and large rounds.
test-slow: compiled
	$(BIN)/pytest -m slow -n 2 --dist worksteal

# Needs root on Debian: it installs Slurm and two MPIs, and runs two nodes on loopback.
test-cluster: compiled .venv/.has-cluster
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
