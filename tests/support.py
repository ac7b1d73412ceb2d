"""A folder to sweep in, through the real Snakemake or through the package alone."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

from snakesweep.drivers.backends.backend import Site
from snakesweep.drivers.commands.controller import Controller
from snakesweep.drivers.commands.threads import run_directly
from snakesweep.drivers.round.timetable import Clock
from snakesweep.model.run import Run
from snakesweep.settings.loading import load_settings
from snakesweep.settings.typed_text import as_typed

CHECKOUT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
HEADER = "id\ttarget\tbin\tranks\tomp\trep\targs\n"
SOLVER = [sys.executable, "-IS", "solver.py"]
#: Arguments for that solver, for three configs that differ in score and time.
ROWS = ("score=1 elapsed=1", "score=5 elapsed=9", "score=3 elapsed=3")
#: A workflow that uses the sweep as a module.
HOST = f"""
configfile: "sweep.yaml"
rule all:
    input: "best.txt", "copy.json"
rule copy_in_python:
    input: lambda wildcards: sweep.winner(wildcards)
    output: "copy.json"
    run:
        __import__("shutil").copy(input[0], output[0])
module sweep:
    snakefile: {str(CHECKOUT / "workflow" / "Snakefile")!r}
    config: config
    prefix: "tuning"
use rule * from sweep as tune_*
rule use_winner:
    input: sweep.winner
    output: "best.txt"
    shell: "grep '\\"args\\"' {{input:q}} > {{output}}"
"""


class Project:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / "tests" / "solver.py", path)
        self.given = {
            "configs": "configs.tsv",
            "command": SOLVER,
            "env": {"ID": "{id}", "REP": "{rep}"},
            "budget": 10,
        }
        self.set()

    def write(self, name, text, executable=False):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")
        if executable:
            (self.path / name).chmod(0o755)
        return self

    def set(self, **settings):
        """None removes a setting."""
        merged = self.given | ({"configs": None} if settings.get("space") else {}) | settings
        self.given = {key: value for key, value in merged.items() if value is not None}
        return self.write("sweep.yaml", yaml.safe_dump(self.given, sort_keys=False))

    def table(self, *rows, rep=1, omp=1):
        """Each row is its args, or a dict of columns."""
        lines = []
        for number, row in enumerate(rows):
            cells = {"id": f"{number:03d}", "target": "t", "bin": "solver", "ranks": 1}
            cells |= {"omp": omp, "rep": rep, "args": ""}
            cells |= row if isinstance(row, dict) else {"args": row}
            lines.append("\t".join(map(str, cells.values())) + "\n")
        return self.write("configs.tsv", HEADER + "".join(lines))

    def argv(self, *extra, cores=2):
        return [
            *(BIN / "snakemake", "-s", CHECKOUT / "Snakefile", "--directory", self.path),
            *(("--cores", str(cores)) if cores else ()),
            *("--configfile", self.path / "sweep.yaml", *extra),
        ]

    def start(self, *extra, cores=2):
        return subprocess.Popen(
            self.argv(*extra, cores=cores),
            cwd=self.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def snakemake(self, *extra, cores=2, status=0):
        return self.call(self.argv(*extra, cores=cores), status)

    def cli(self, *words, status=0):
        return self.call([BIN / "snakesweep", *words], status)

    def call(self, argv, status=0, timeout=240):
        """Returns stdout and stderr together."""
        done = subprocess.run(
            argv,
            cwd=self.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
        )
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def settings(self):
        file = self.path / "sweep.yaml"
        return load_settings(as_typed(yaml.safe_load(file.read_bytes()), [file]), self.path)

    def sweep(self, cores=1, spent=0.0, **settings):
        """The real controller and real runs, but without Snakemake's start-up."""
        if settings:
            self.set(**settings)
        controller = Controller(self.settings(), Site(cores), Clock(spent))
        run_directly(controller)
        return controller

    @property
    def round(self):
        return self.path / "sweeps" / "latest"

    @property
    def round_name(self):
        return os.readlink(self.round)

    def text(self, name):
        return (self.round / name).read_text(encoding="utf-8")

    def json(self, name):
        return strict_json(self.text(name))

    def metas(self):
        return [path.relative_to(self.round) for path in self.round.glob("runs/*/meta.json")]

    def rows(self):
        with (self.round / "results.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert len({row["id"] for row in rows}) == len(rows)
        return {row["id"]: row for row in rows}

    def runs(self, stage=None):
        with (self.round / "runs.csv").open(encoding="utf-8", newline="") as file:
            return [run for run in csv.DictReader(file) if stage in (None, run["stage"])]

    def notes(self):
        return {name: row["notes"] for name, row in self.rows().items()}

    def incumbent(self):
        path = self.path / "state" / "incumbent.json"
        return strict_json(path.read_text(encoding="utf-8")) if path.exists() else None

    def launches(self):
        log = self.path / "launches.log"
        return log.read_text().splitlines() if log.exists() else []

    def snapshots(self):
        runs = self.round / "runs"
        return {str(p.relative_to(runs)): p.read_bytes() for p in runs.rglob("*") if p.is_file()}

    def processes(self):
        """All that run in this folder, but for the test itself."""
        found = []
        for process in psutil.process_iter(["cwd", "status", "cmdline"]):
            here = process.info["cwd"] == str(self.path) and process.pid != os.getpid()
            if here and process.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(process.info["cmdline"])
        return found


def strict_json(text):
    def refuse(word):
        raise AssertionError(f"{word} is no JSON")

    return json.loads(text, parse_constant=refuse)


def wait_for(condition, seconds=60):
    until = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < until, "the wait timed out"
        time.sleep(0.02)
    return result


def make_run(config_id="a", rep=1, elapsed=1.0, score=1.0, outcome="completed", **more):
    code = 0 if outcome == "completed" else 1
    wall = more.pop("wall", elapsed or 1.0)
    name = f"{config_id}_rep{rep:03d}"
    return Run(config_id, rep, name, outcome, code, wall, wall, elapsed, score, **more)


def write_round(folder, rows):
    """A round of configs.tsv and results.csv alone. `rows` holds (args, value or notes)."""
    folder.mkdir(parents=True, exist_ok=True)
    configs, results = [HEADER], ["id,elapsed,correct,score,exit_code,rep_done,run_id,notes\n"]
    for number, (args, value) in enumerate(rows):
        configs.append(f"{number}\tt\tb\t1\t1\t1\t{args}\n")
        if isinstance(value, str):
            results.append(f"{number},9.000000,0,0,1,1,{number}_rep001,{value}\n")
        elif value is not None:
            results.append(f"{number},{abs(value):.9f},1,{value:.9f},0,1,{number}_rep001,ok\n")
    (folder / "configs.tsv").write_text("".join(configs), encoding="utf-8")
    (folder / "results.csv").write_text("".join(results), encoding="utf-8")
    return folder
