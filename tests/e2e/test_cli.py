"""The `snakesweep` command."""

import json
import os
import pty
import subprocess
import sys

import pytest

from support import BIN, HEADER, Project, write_round

SOLVER = """
import sys
options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
print(f"#TUNE score={int(options['--block']) * float(options['--alpha'])}", file=sys.stderr)
"""


@pytest.mark.slow
def test_from_a_space_to_a_winner(project):
    project.write("solver.py", SOLVER).write(
        "space.tsv", "block pow2 32 512\nalpha float 0.1 0.9\n"
    )
    project.cli(*"gen-configs space.tsv --n 8 --seed 1 -o configs.tsv".split())
    assert project.cli(*"gen-configs space.tsv --n 8 --seed 1".split()).startswith(HEADER + "000\t")
    flags = "--budget 1 --timeout 20 --elapse 30 --objective max-score".split()
    output = project.cli("sweep", "configs.tsv", *flags, "--", "python3", "solver.py")
    assert output.count("best ") == 8 and "\x1b" not in output
    best = max(project.rows().values(), key=lambda row: float(row["score"]))["id"]
    assert f"unchanged (max-score): round-001 id {best}" in project.cli(
        "incumbent", "sweeps/latest", "--objective", "max-score"
    )
    assert f"Best: id {best}" in project.cli("summary", "sweeps/latest")
    assert json.loads(project.cli("summary", "--json"))["best"]["id"] == best
    assert "completed, exit 0" in project.cli("summary", f"sweeps/latest/runs/{best}_rep001")
    assert "parameter" in project.cli("sensitivity", "sweeps/latest")
    assert "block \\ alpha" in project.cli("sensitivity", "--pair", "block", "alpha")
    assert json.loads(project.cli("sensitivity", "--json")) == project.json("sensitivity.json")


@pytest.mark.slow
def test_a_terminal_gets_a_progress_bar_and_summary_follows_the_objective(project):
    project.table("elapsed=2 score=9 sleep=0.6", "elapsed=1 score=1 sleep=0.6")
    screen, terminal = pty.openpty()
    argv = [BIN / "snakesweep", "sweep", "--configfile", "sweep.yaml", "--objective", "min-elapsed"]
    done = subprocess.run(
        [*argv, "--name", "night", "--json"],
        cwd=project.path,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm", "LANG": "C.UTF-8"},
    )
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    assert "━" in shown and "left" in shown and "best 2 s (000)" in shown
    assert json.loads(done.stdout)["best"]["id"] == "001"
    assert "Best: id 001" in project.cli("summary", "night")


def test_one_snapshot(project):
    script = 'echo "#TUNE score=$(cat)$TAIL" >&2; exit 3'
    options = "--out shots --name try --input in --env TAIL=5 --tag k=v --timeout 1m --json".split()
    meta = json.loads(
        project.write("in", "4").cli("run", *options, "--", "sh", "-c", script, status=3)
    )
    assert (meta["measure"]["score"], meta["tags"], meta["outcome"]) == (45, {"k": "v"}, "failed")
    assert (
        project.path / "shots" / meta["run_id"] / "stderr.txt"
    ).read_text() == "#TUNE score=45\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("summary nowhere", "nowhere is no round"),
        ("gen-configs solver.py", "solver.py, line 1"),
        ("sweep", "name a table"),
        ("sweep sweep.yaml", "write --configfile sweep.yaml"),
        ("sweep --configfile solver.py", "this is not YAML"),
        ("run --timeout soon -- true", "--timeout cannot be"),
    ],
)
def test_bad_input_is_one_line(project, words, message):
    (line,) = project.cli(*words.split(), status=2).splitlines()
    assert message in line


def test_help_loads_no_heavy_library():
    argv = [sys.executable, "-X", "importtime", "-m", "snakesweep", "--help"]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "gen-configs" in done.stdout and not loaded & {"numpy", "pandas", "snakemake", "rich"}


def test_a_round_of_runledgers_is_read_and_never_written(project):
    old = write_round(
        project.path / "sweeps" / "round-001", [("-a 1", 5), ("-a 2", 50), ("-a 3", None)]
    )
    with (old / "configs.tsv").open("a") as table:
        table.write("1\tt\tb\t1\t1\t1\t-a duplicate\n")
    with (old / "results.csv").open("a") as results:
        results.write("2,0.100000,1,nan,0,1,2_rep001,ok\nghost,0.1,1,999.0,0,1,ghost_rep001,ok\n")
    record = {"schema_version": 1, "id": "1", "objective": "max-score", "target": "t", "bin": "b"}
    record |= {"args": "-a 2", "elapsed": 49.9999999, "score": 50.0, "correct": True}
    record |= {"source_sweep": "round-001", "source_run": "1_rep001", "updated_at": "2026-01-01"}
    project.write("state/incumbent.json", json.dumps(record))
    before = {path: path.read_bytes() for path in old.iterdir()}

    assert "b -a 2" in project.cli("summary", old) and "unchanged" in project.cli("incumbent", old)
    project.table("score=7").sweep()
    assert project.round_name == "round-002" and project.incumbent() == record
    assert "updated (min-score): round-001 id 0" in project.cli(
        "incumbent", "sweeps/latest", "--objective", "min-score"
    )
    project.table("score=7", "score=51").sweep()
    assert project.incumbent()["source_sweep"] == "round-002"
    assert {path: path.read_bytes() for path in old.iterdir()} == before


def test_runledgers_incumbent_is_never_shown_with_a_guessed_thread_count(project):
    old = write_round(project.path / "sweeps" / "round-001", [("-a 1", 5)])
    (old / "configs.tsv").write_text("id\tbin\tomp\targs\n0\tb\t4\t-a 1\n")
    record = {"id": "0", "objective": "max-score", "bin": "b", "args": "-a 1", "correct": True}
    record |= {"elapsed": 5.0, "score": 5.0, "source_sweep": "round-001"}
    project.write("state/incumbent.json", json.dumps(record))
    assert "  OMP_NUM_THREADS=4 b -a 1" in project.cli("incumbent", old).splitlines()

    project.write("state/incumbent.json", json.dumps({**record, "source_sweep": "elsewhere"}))
    assert "  b -a 1" in project.cli("incumbent", old).splitlines()


@pytest.mark.slow
def test_init_writes_a_project_that_runs_and_overwrites_nothing(project):
    project.cli("init")
    project.call([BIN / "snakemake", "--cores", "2", "--config", "rep=1"])
    assert project.incumbent()["params"]["level"] >= 6
    assert (project.path / "profiles" / "slurm" / "profile.yaml").exists()
    assert "wrote" not in project.write("config/config.yaml", "mine").cli("init")
    assert (project.path / "config" / "config.yaml").read_text() == "mine"


@pytest.mark.slow
def test_one_line_needs_no_file_and_adds_no_argument(tmp_path):
    (tmp_path / "data").write_bytes(os.urandom(100_000))
    empty = Project(tmp_path)
    for name in ("solver.py", "sweep.yaml"):
        (tmp_path / name).unlink()
    output = empty.cli(*"sweep -L level 1,5,9 --rep 5 -- gzip -c -{level} data".split())
    best = empty.incumbent()
    assert best["command"] == ["gzip", "-c", f"-{best['params']['level']}", "data"]
    assert best["objective"] == "min-elapsed" and len(empty.runs()) == 15
    assert "default argument" not in output
    assert sum(path.stat().st_size for path in empty.round.glob("runs/*/stdout.txt")) < 100_000

    empty.cli("sweep", "-P", "n", "-1", "1", "-L", "s", r"a\,b,c d", "echo '{n} x' {s}")
    printed = {path.read_text() for path in empty.round.glob("runs/*/stdout.txt")}
    assert printed == {f"{n} x {s}\n" for n in (-1, 0, 1) for s in ("a,b", "c d")}
