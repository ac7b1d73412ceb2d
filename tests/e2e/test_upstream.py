"""A sweep whose program and input are made by rules of the host workflow."""

import json

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import ResourceSettings

from snakesweep.drivers.snakemake.dag import made_by_host
from support import BIN, CHECKOUT

HOST = f"""
rule all:
    input: "best.json"
rule compile:
    input: "source.sh"
    output: "bin/program"
    shell: "sleep 0.5; cp {{input}} {{output}}; chmod +x {{output}}"
rule make_input:
    output: "data/{{name}}.txt"
    shell: "echo 10 > {{output}}"
module sweep:
    snakefile: {str(CHECKOUT / "workflow" / "Snakefile")!r}
    config: {{"command": "./bin/program", "space": {{"n": [1, 2]}}, "args": "{{n}} data/absent.txt", "inputs": ["data/factor.txt"], "budget": 9}}
    prefix: "tuning"
use rule * from sweep as tune_*
rule use_winner:
    input: sweep.winner
    output: "best.json"
    shell: "cp {{input:q}} {{output}}"
"""  # noqa: E501
SOURCE = '#!/bin/sh\necho "#TUNE score=$((FORMULA * $(cat data/factor.txt)))" >&2\n'


@pytest.mark.slow
def test_one_call_makes_the_inputs_and_sweeps_the_new_version(project):
    def best():
        project.call([BIN / "snakemake", "--cores", "2"])
        winner = json.loads((project.path / "best.json").read_text())
        return winner["source_sweep"], winner["params"]["n"], winner["score"]

    project.write("Snakefile", HOST).write("source.sh", SOURCE.replace("FORMULA", "$1"))
    assert "rule compile" in project.call([BIN / "snakemake", "--cores", "2", "-n"])
    assert best() == ("round-001", 2, 20) and not (project.path / "data/absent.txt").exists()
    assert "Nothing to be done" in project.call([BIN / "snakemake", "--cores", "2"])
    project.write("source.sh", SOURCE.replace("FORMULA", "-$1"))
    assert best() == ("round-002", 1, -10)


@pytest.mark.parametrize(
    ("config", "made"),
    [
        ({"configs": "configs.tsv", "bindir": "bin"}, ["bin/solver"]),
        ({"configs": "configs.tsv", "bin_template": "bin/{bin}"}, ["bin/solver"]),
        ({"command": "sh -c 'bin/solver | cat'"}, ["bin/solver"]),
        ({"command": "cat x.txt", "instances": "in/*"}, ["in/a", "in/b"]),
        ({"command": "cat", "instances": "in", "stdin": "x.txt"}, ["in/a", "in/b", "x.txt"]),
    ],
)
def test_the_files_that_a_sweep_waits_for(project, config, made):
    rules = 'rule a:\n    output: "bin/solver", "in/a", "in/b"\nrule b:\n    output: "{name}.txt"\n'
    project.table("").write("Snakefile", rules)
    with SnakemakeApi() as api:
        workflow = api.workflow(ResourceSettings(), snakefile=project.path / "Snakefile")._workflow
        assert sorted(made_by_host(workflow, {**config, "budget": 1}, project.path)) == made
