"""A real compiler at work under a sweep, through Snakemake."""

import subprocess

import pytest

from support import wait_for

SOURCE = """#include <stdio.h>
#include <unistd.h>
int main(void) {
    fclose(fopen("started", "w"));
    while (access("go", F_OK)) usleep(10000);
    fprintf(stderr, "#TUNE score=%d\\n", VERSION);
}
"""


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.slow
def test_recompiling_gives_a_clean_stop_or_an_unharmed_round(project, frozen):
    def compile_version(number):
        argv = ["cc", f"-DVERSION={number}", "-o", "solver", "solver.c"]
        subprocess.run(argv, cwd=project.path, check=True)

    project.write("solver.c", SOURCE).table(*[""] * 4).set(command="./solver", budget=60)
    if frozen:
        project.set(freeze="solver", pin=True, memory="64M", prepare="touch {run_dir}/prepared")
    compile_version(1)
    sweep = project.start()
    wait_for((project.path / "started").exists)
    compile_version(2)
    project.write("go", "")
    output = sweep.communicate(timeout=60)[0]
    assert [row["score"] for row in project.rows().values()] == ["1.000000"] * 4 * frozen
    assert sweep.returncode == (not frozen) and ("freeze: [./solver]" in output) == (not frozen)
    if frozen:
        assert len(project.json("runs/003_rep001/meta.json")["cpus"]) == 1
        assert (project.round / "runs/003_rep001/prepared").exists()
