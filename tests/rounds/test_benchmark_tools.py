"""The real output of well-known benchmarks, checked against what they were told to do."""

import glob
import os
import re
import shutil
import subprocess
import sys
import tempfile

import pytest

import snakesweep
from support import wait_for

pytestmark = pytest.mark.slow


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def runs_of(project):
    """In the table's order, each with its stdout."""
    runs = sorted(snakesweep.load(project.round).data.all_runs, key=lambda run: run.id)
    return [(run, project.text(f"runs/{run.name}/stdout.txt")) for run in runs]


@needs("fio")
def test_fio(project):
    project.table("--rate=8m", "--rate=16m", "--rate=512k").sweep(
        command="fio --name=a --ioengine=null --size=1M --time_based --runtime=500ms",
        measure={"score": r"READ: bw=([\d.]+)", "lat": r" lat \(.*avg= *([\d.]+)"},
        require=["score <= 12MiB/s", "lat < 50ms"],
    )
    assert project.notes() == {"000": "ok", "001": "over-limit", "002": "ok"}
    assert project.incumbent()["id"] == "000" and project.incumbent()["units"]["lat"][1:] == "sec"


SERVER = """import http.server, sys, time
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(float(sys.argv[2]))
        self.send_response(200)
        self.send_header("Content-Length", "20000")
        self.end_headers()
        self.wfile.write(bytes(20000))
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@needs("wrk")
def test_wrk(project):
    project.write("server.py", SERVER).sweep(
        space={"delay": [0.2, 0]},
        service={"start": [sys.executable, "server.py", "{port}", "{delay}"]},
        command="wrk -t1 -c1 -d1s http://127.0.0.1:{port}/",
        measure={"score": r"Transfer/sec: +(\S+)", "lat": r"Latency +(\S+)"},
        require="lat <= 0.1s",
    )
    assert project.incumbent()["params"] == {"delay": 0}
    assert sorted(project.notes().values()) == ["ok", "over-limit"]
    ratios = []
    for run, printed in runs_of(project):
        amount, prefix = re.search(r"Transfer/sec: +([\d.]+)([KMG])B", printed).groups()
        ratios.append(run.score / (float(amount) * 1024 ** "KMG".index(prefix)))
    assert ratios[0] == pytest.approx(ratios[1])


@needs("iperf3")
def test_iperf3(project):
    project.table("-b 800K -l 1K", "-b 20M", "-b 200M").sweep(
        service={"start": "iperf3 -s -B 127.0.0.1 -p {port}"},
        command="iperf3 -c 127.0.0.1 -p {port} -t 1",
        measure={"score": r"([\d.]+) \w?bits/sec.*sender"},
        require="score <= 5MB/s",
    )
    assert project.notes() == {"000": "ok", "001": "ok", "002": "over-limit"}
    assert project.incumbent()["score"] == pytest.approx(20_000, rel=0.3)


@needs("redis-benchmark")
def test_redis_benchmark(project):
    project.table("ping", "debug sleep 0.05").sweep(
        service={"start": "redis-server --bind 127.0.0.1 --port {port} --enable-debug-command yes"},
        command="redis-benchmark -h 127.0.0.1 -p {port} -n 10 -c 1",
        measure={"score": r"latency summary \(msec\):\n.*\n +(\S+)"},
        require="score < 40000us",
    )
    assert project.notes() == {"000": "ok", "001": "over-limit"}


@pytest.fixture
def postgres():
    """The folder of its socket. It listens on no port, and will not run as root."""
    if not (found := glob.glob("/usr/lib/postgresql/*/bin/initdb")):
        pytest.skip("needs postgresql")
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        place = {"user": user, "cwd": folder}
        subprocess.run([found[0], "-N", "-U", "test", "data"], check=True, **place)
        server = [found[0].replace("initdb", "postgres"), "-D", "data", "-k", folder, "-h", ""]
        with subprocess.Popen(server, **place) as process:
            try:
                wait_for(lambda: subprocess.call(["pg_isready", "-q", "-h", folder]) == 0)
                yield folder
            finally:
                process.terminate()


def test_pgbench(project, postgres):
    project.write("slow.sql", "select pg_sleep(0.1);").write("fast.sql", "select 1;")
    project.table("-f slow.sql", "-f fast.sql").sweep(
        command=f"pgbench -n -t 5 -h {postgres} -U test postgres",
        measure={"score": r"tps = (\S+)", "lat": r"latency average = (\S+)"},
        require="lat <= 0.08s",
    )
    assert project.notes() == {"000": "over-limit", "001": "ok"}


def test_pytest_benchmark_with_a_large_report(project):
    project.write("pytest.ini", "").write(
        "test_it.py",
        "import os\ndef test_it(benchmark):\n    n = int(os.environ['N'])\n"
        "    benchmark.pedantic(sum, [range(n)], rounds=100_000 // n + 5)\n",
    )
    project.sweep(
        space={"n": [1, 100_000]},
        command=[sys.executable, "-m", "pytest", "--benchmark-json={run_dir}/r.json"],
        env={"N": "{n}", "PYTEST_XDIST_WORKER": ""},  # in a worker, it would not measure
        args="",
        measure={"kind": "json", "path": "{run_dir}/r.json", "elapsed": "benchmarks.0.stats.min"},
        objective="min-elapsed",
        budget=60,
    )
    assert project.incumbent()["params"] == {"n": 1}
    assert max(path.stat().st_size for path in project.round.glob("runs/*/r.json")) > 1 << 20
