"""Programs that read a file of parameters, write where they run, or are built."""

import json
import sys

import pytest

from snakesweep.errors import SweepError
from support import Project

#: Reads in.json where it runs, and writes there under names that a snapshot uses too.
PROGRAM = """#!/bin/sh
n=$(sed -n 's/.*"n": \\([0-9]*\\).*/\\1/p' in.json)
for name in meta.json stdout.txt argv.txt check.txt; do echo mine > $name; done
echo printed; sleep 0.05
echo $((n * $(cat "$1"))) > result
"""
TEMPLATE = b'{"n": {n}, "deep": {"x": {}, "y": "${n} {other}"}}\r\n\xe9\xff'


@pytest.fixture
def filed(project):
    project.write("bin/prog", PROGRAM, executable=True).write("data/factor", "10")
    (project.path / "in.json").write_bytes(TEMPLATE)
    return project.set(
        space={"n": [1, 2, 3]},
        command="bin/prog data/factor",
        files={"in.json": "in.json"},
        cwd="{run_dir}",
        measure="file:result",
    )


def test_each_run_gets_its_file_and_its_own_folder(filed, capsys):
    filed.sweep(cores=2, check=["sh", "-c", "test -s result -a -s data/factor"])
    assert sorted(float(row["score"]) for row in filed.rows().values()) == [10, 20, 30]
    best = filed.incumbent()
    run = filed.round / "runs" / best["source_run"]
    assert (run / "in.json").read_bytes() == TEMPLATE.replace(b": {n}", b": 3")
    assert best["command"] == [f"{filed.path}/bin/prog", f"{filed.path}/data/factor"]
    assert (run / "stdout.txt").read_text() == "printed\n" and (run / "result").exists()
    assert json.loads((run / "meta.json").read_text())["outcome"] == "completed"
    moved = {path.name: path.read_text() for path in (run / "written").iterdir()}
    assert moved == dict.fromkeys(["meta.json", "stdout.txt", "argv.txt", "check.txt"], "mine\n")
    shown = capsys.readouterr()
    assert best["files"]["in.json"].startswith('{"n": 3') and '{"n": 3' in shown.out
    assert "&#34;n&#34;: 3" in filed.text("report.html") and "warning" not in shown.err

    filed.sweep()
    assert filed.round_name == "round-001"
    filed.write("in.json", '{"n": {n}}').sweep()
    assert filed.round_name == "round-002" and "'files'" in capsys.readouterr().err


@pytest.mark.slow
def test_files_and_own_folders_with_instances_and_confirmation(filed):
    filed.write("data/other", "20").set(command="bin/prog {instance}", instances="data")
    filed.sweep(cores=2, rep=2, baseline={"n": 1})
    winner = filed.json("winner.json")
    assert (winner["estimate"], winner["confirmed"], winner["baseline"]["gain"]) == (45, True, 2)


def test_an_output_that_also_lies_in_the_working_directory_is_not_shared(project):
    script = "import sys; open(sys.argv[2], 'w').write(sys.argv[3])"
    project.write("out.txt", "mine").write("2", "a file named like a value")
    project.set(space={"n": [1, 2]}, args="-o out.txt {n}", cwd="{run_dir}", measure="file:out.txt")
    project.sweep(cores=2, command=[sys.executable, "-c", script])
    assert project.incumbent()["score"] == 2 and (project.path / "out.txt").read_text() == "mine"


def test_a_stopped_run_leaves_no_record_of_the_programs_making(filed):
    filed.write("bin/prog", "#!/bin/sh\necho '{}' > meta.json; sleep 30\n")
    filed.sweep(elapse=3.5, timeout=60)
    assert filed.rows() == {} and not list(filed.round.glob("runs/*/meta.json"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"files": {"../x": "in.json"}}, "outside the run's folder"),
        ({"files": {"meta.json": "in.json"}}, "which a snapshot uses"),
        ({"files": {"x": "gone"}}, "which is no file"),
        ({"cwd": {"run_dir": None}}, "with the quotes"),
        ({"keep": "log"}, "Did you mean 'logs'"),
    ],
)
def test_a_mistake_is_named(filed, settings, message):
    with pytest.raises(SweepError, match=message):
        filed.set(**settings).settings()


def test_values_that_arrive_twice_or_never_are_pointed_out(filed):
    with pytest.raises(SweepError, match="no command names that folder"):
        filed.set(cwd=None).settings()
    (warning,) = filed.set(files=None, command="gzip", env={"N": "{n}"}).settings().warnings
    assert 'args: ""' in warning and not filed.set(args="").settings().warnings


@pytest.mark.parametrize(("redirect", "cores", "warned"), [(">", 2, 1), (">>", 2, 0), (">", 1, 0)])
def test_runs_that_write_one_file_side_by_side_get_a_warning(
    project, capsys, redirect, cores, warned
):
    script = f'echo $0 {redirect} out.dat; sleep 0.05; echo "#TUNE score=1" >&2'
    project.table(*"123456").sweep(cores=cores, command=["sh", "-c", script])
    assert capsys.readouterr().err.count('cwd: "{run_dir}"') == warned


def test_keep_logs_drops_what_good_runs_wrote_after_their_check(project):
    script = 'seq 100000; mkdir "$0/d"; seq 9 > "$0/d/big"; echo "#TUNE score=1" >&2; exit $1'
    project.table("0", "1").set(command=["sh", "-c", script, "{run_dir}"], keep="logs")
    project.sweep(check=["sh", "-c", 'test $(wc -l < "$0/stdout.txt") = 100000', "{run_dir}"])
    good, failed = (project.round / "runs" / f"00{n}_rep001" for n in (0, 1))
    assert project.notes() == {"000": "ok", "001": "failed"}
    assert not (good / "d").exists() and (good / "stdout.txt").stat().st_size < 5000
    assert (good / "stdout.txt").read_text().endswith("\n100000\n")
    assert (failed / "d" / "big").exists() and (failed / "stdout.txt").stat().st_size > 500_000


@pytest.mark.slow
def test_the_answer_has_the_build_and_names_equal_builds_as_one_program(project, capsys):
    build = 'echo "echo \\"#TUNE score=${0%-*}.\\$((\\$\\$ % 9))\\" >&2" > "$1/p"'
    project.set(
        space={"flags": ["9-a", "9-b", "1-a"]}, build=["sh", "-c", build, "{flags}", "{build_dir}"]
    )
    project.sweep(command="sh {build_dir}/p", args="", env=None, rep=3, baseline={"flags": "9-a"})
    best, shown = project.incumbent(), capsys.readouterr().out
    assert best["build"][3] == best["params"]["flags"] and "  build: build_dir=" in shown
    assert "are one program" in shown and "better than" not in shown
    assert project.json("winner.json")["baseline"]["gain"] == 0
    assert 'id="build"' in project.text("report.html")
    assert "build: build_dir=" in project.cli("incumbent")


@pytest.mark.parametrize("command", [["tee", "out.txt"], ["sh", "-c", "echo 1 | tee out.txt"]])
def test_an_output_that_was_taken_for_an_input_gives_no_result(project, command):
    project.write("out.txt", "old result").table("")
    failure = project.sweep(command=command, cwd="{run_dir}", measure="file:out2").failure
    assert project.notes() == {"000": "invalid-config"} and "{run_dir}/out.txt" in failure


def test_the_run_starts_clean_after_warm_ups_and_its_input_stays_on_record(tmp_path):
    project = Project(tmp_path / "with space").write("t", "{n}").write("out/r", "7")
    project.write("p", "#!/bin/sh\ncat in >> out/r; echo gone > in\n", executable=True)
    project.set(space={"n": [4]}, files={"in": "t"}, cwd="{run_dir}", measure="file:out/r")
    project.sweep(command="sh -c ./p", warmup=2)
    assert (project.incumbent()["score"], project.incumbent()["files"]) == (4, {"in": "4"})
    assert project.text("runs/000_rep001/written/in") == "gone\n"
    assert (project.path / "out" / "r").read_text() == "7"


def test_a_printed_build_leaves_the_frozen_sources_alone(project):
    project.write("src/make.sh", 'echo "#TUNE score=7" >> "${0%/*}/made"\n').table("")
    project.sweep(build="sh src/make.sh", command="sh -c 'cat src/made >&2'", freeze=["src"])
    assert "score=7" in project.call(["sh", "-c", project.cli("best")])
    assert project.text("frozen/src/made") == "#TUNE score=7\n"
