"""Carry out a spec and write its snapshot. meta.json comes last: with it, the run counts."""

import json
import os
import re
import signal
import time
from datetime import datetime
from typing import Any, cast

from snakesweep.run import run_folder, variables
from snakesweep.run.answer import EXIT_CODE, STDOUT, OutputDigest, difference, figure_named
from snakesweep.run.confinement import claimed_cpus
from snakesweep.run.content import ContentWatch
from snakesweep.run.measure import reading_for
from snakesweep.run.reading import Reading
from snakesweep.run.result_file import SizeReading
from snakesweep.run.service import Service, with_port
from snakesweep.run.side_commands import captures, make_ready, run_untimed, time_limit
from snakesweep.run.spec import Meta, Refusal, RunSpec
from snakesweep.run.supervisor import CannotLaunch, Confines, Exit, Stopped, Supervisor

_RECORDED_VARIABLES = re.compile(
    r"(OMP|GOMP|KMP|SLURM|MPI|MPICH|OMPI|I_MPI|MV2|PMI|PMIX|MKL|OPENBLAS|GOTO|BLIS|VECLIB)_.*"
    r"|CUDA_VISIBLE_DEVICES|CONDA_PREFIX"
)
_SECRET = re.compile("JWT|TOKEN|SECRET|PASSWORD|KEY")
_FROM_OUTSIDE = (signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGHUP)
_IF_SET = ("fidelity", "service", "ready", "port", "prepares_service")
#: Open MPI 4 and 5 would bind their ranks to the first cores, whichever the run has.
_UNBOUND = dict.fromkeys(
    ("OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"), "none"
)
_COMMANDS = ("argv", "prepare", "check", "judge", "service", "ready", "build")
#: After these, a result file may be half written.
_CUT_SHORT = ("timeout", "capped", "out-of-memory", "killed-or-incomplete")


def take_snapshot(spec: RunSpec, supervisor: Supervisor, watch: ContentWatch) -> Meta:
    """Raises Stopped if the run was cut short, or Changed. Its folder then holds no meta.json."""
    watch.check(spec.get("watched", {}))
    reading, cut_short = reading_for(variables.filled(spec["measure"])), True
    reading.begin()
    try:
        with claimed_cpus(spec.get("pin", 0)) as cpus, with_port(spec) as with_marks:
            with_marks = _for_this_environment(with_marks)
            service = Service(variables.filled(with_marks), supervisor)
            confines = Confines.of(spec, cpus)
            try:
                meta = _measure(with_marks, supervisor, reading, confines, watch, service)
            finally:
                service.stop()
        cut_short = meta["outcome"] in _CUT_SHORT
        return meta
    except BaseException:
        run_folder.hide_values(spec)
        if run_folder.is_own_folder(spec):  # a meta.json of the program's would pass for ours
            run_folder.take_back(spec["folder"], ("meta.json",))
        raise
    finally:
        reading.end(cut_short)


def _for_this_environment(spec: RunSpec) -> RunSpec:
    """The spec less the words that variables leave empty; with a refusal if one is not set."""
    if not (names := variables.names_in(spec)):
        return spec
    changed: dict[str, Any] = dict(spec)
    for key in changed.keys() & _COMMANDS:
        changed[key] = [word for word in changed[key] if not word or variables.filled(word)]
    if unset := names - os.environ.keys():
        detail = (
            f"the variable {min(unset)} is not set on {os.uname().nodename}; have the scheduler "
            "pass it on, as sbatch --export=ALL does"
        )
        changed["refusal"] = Refusal(outcome="invalid-config", exit_code=2, detail=detail)
    return cast(RunSpec, changed)


def _measure(
    with_marks: RunSpec,
    supervisor: Supervisor,
    reading: Reading,
    confines: Confines,
    watch: ContentWatch,
    service: Service,
) -> Meta:
    """Only what is launched gets the values of variables; all records are of `with_marks`."""
    spec, names = variables.filled(with_marks), variables.names_in(with_marks)
    began, created = time.perf_counter(), datetime.now().astimezone()
    folder = spec["folder"]
    for needed in (folder, *spec.get("needs", ())):
        os.makedirs(needed, exist_ok=True)
    os.chdir(spec["cwd"])
    supervisor.stop_at(spec.get("deadline"))
    threads = {"OMP_NUM_THREADS": str(spec["omp"])} if "omp" in spec else {}
    env = {
        **(_UNBOUND if confines.cpus else {}),
        **{name: value for name, value in os.environ.items() if name not in spec.get("unset", ())},
        **spec.get("activation", {}),
        "PWD": spec["cwd"],
        **threads,
        **spec["env"],
    }
    if not run_folder.is_own_folder(spec):
        _write_command(with_marks, env)
    run_folder.fill(spec)

    shared = run_folder.stamps(spec.get("shared", []))
    refusal, hint = spec.get("refusal"), ""
    if not refusal:
        refusal, hint = make_ready(spec, supervisor, env, reading, confines, service)
    sizes = SizeReading(spec.get("sizes", {}), built=bool(spec.get("build")))
    output = OutputDigest() if STDOUT in spec.get("agree", ()) else None
    outcome, exit_code, detail, ended = _attempt(
        spec, supervisor, env, reading, confines, refusal, names, output
    )
    if death := service.death():
        outcome, exit_code, detail = death["outcome"], death["exit_code"], death["detail"]
    elif hint and outcome in ("failed", "timeout"):
        detail = f"{detail}; {hint}"
    if outcome == "completed" and (path := run_folder.rewritten(shared)):
        outcome, exit_code = "invalid-config", 2
        detail = (
            f"{path} was taken for an input, as it exists, but it was written, and all runs share "
            f"it; name it as {{run_dir}}/{os.path.basename(path)}"
        )
    check_code = judge_code = None
    if outcome == "completed" and spec.get("judge"):
        judge_code, detail = run_untimed("judge", spec, supervisor, env, reading)
    measure, (found_sizes, no_size) = reading.result(), sizes.read()
    measure["metrics"] |= found_sizes
    if outcome == "completed" and spec.get("check") and not judge_code:
        check_code, detail = run_untimed("check", spec, supervisor, env)
    service.stop()
    measure["metrics"] |= service.metrics
    if outcome == "completed" and not measure["unreadable"]:
        detail = "; ".join(filter(None, [detail, reading.complaint, no_size]))
    answer: dict[str, str | float | None] = {}
    if outcome == "completed" and not (check_code or judge_code or measure["correct"] is False):
        figures = {**measure["metrics"], "score": measure["score"], EXIT_CODE: exit_code}
        figures["stdout_bytes"] = ended.stdout_bytes
        answer = {name: figure_named(name, figures) for name in spec.get("agree", ())}
        if output:
            answer[STDOUT] = variables.masked_excerpt(output.described(), names)
        if differing := difference(answer, with_marks.get("expected", {})):
            measure["correct"], detail = False, differing
    failing_code = 0 if outcome == "completed" else exit_code
    _await_preemption(spec, supervisor, ended, failing_code or judge_code or check_code or 0)

    is_good = outcome == "completed" and measure["found"] and not measure["unreadable"]
    is_good = is_good and not (no_size or check_code or judge_code or measure["correct"] is False)
    # A program that was being written again, to the same bytes, may have failed for that alone.
    completed = outcome == "completed"
    if watch.check_after_run(with_marks.get("watched", {}), completed) and not completed:
        raise Stopped
    if run_folder.is_own_folder(spec):
        run_folder.take_back(folder, run_folder.RECORDS)
        _write_command(with_marks, env)
    run_folder.restore_inputs(spec)
    run_folder.hide_values(with_marks)
    if refusal and refusal["exit_code"] == 127:  # the log holds our words on the failed launch
        run_folder.mask_file(f"{folder}/{run_folder.SERVICE_LOG}", names)
    if is_good and spec.get("only_logs"):
        run_folder.keep_only_logs(spec)

    spec, wall = with_marks, round(ended.wall, 9)
    usage = {"user_sec": ended.user, "sys_sec": ended.system, "maxrss": ended.maxrss_kb}
    meta = {
        "schema_version": 1,
        "run_id": os.path.basename(folder),
        "name": spec["name"],
        "rep": spec.get("rep", 1),
        "instance": spec.get("instance", ""),
        "stage": spec.get("stage", "search"),
        "created_at": created.isoformat(timespec="seconds"),
        "ended_at": time.time(),
        "host": os.uname().nodename,
        "cwd": spec["cwd"],
        "command": spec["argv"],
        "shell": False,
        "env": spec["env"],
        "ranks": spec.get("ranks", 1),
        "omp": spec.get("omp"),
        "run_dir": folder,
        "links": spec.get("links", {}),
        "needs": [path for path in spec.get("needs", ()) if path.startswith(f"{folder}/")],
        "cpus": list(confines.cpus) or None,
        "conda": spec.get("conda") or None,
        "prepare": spec.get("prepare") or None,
        "input": spec.get("stdin"),
        "timeout_sec": spec["timeout"],
        "exit_code": exit_code,
        "outcome": outcome,
        "detail": variables.masked_excerpt(detail, names),
        "check_exit_code": check_code,
        "judge_exit_code": judge_code,
        "wall_sec": wall,
        "busy_sec": round(time.perf_counter() - began, 6),
        "cpu_sec": round(ended.user + ended.system, 6),
        "maxrss_kb": ended.maxrss_kb,
        "stdout_bytes": ended.stdout_bytes,
        "git": spec.get("git", {}),
        "measure": measure,
        "tags": spec.get("tags", {}),
        "build": spec.get("build") or None,
        "files": list(spec.get("files", ())),
    }
    meta |= {key: value for key, value in spec.items() if key in _IF_SET and value}
    if "benchmarks" in measure:
        measure["benchmarks"] = variables.masked(measure["benchmarks"], names)
    if answer:
        meta["answer"] = answer
    if "product" in spec:
        meta["product"] = run_folder.digest(spec["product"])
    if log_ends := run_folder.masked_log_ends(folder, names):
        meta["log_ends"] = log_ends
    meta = variables.as_stored(meta)
    if texts := {n: text for n, text in spec.get("files", {}).items() if variables.names_in(text)}:
        meta["marked_files"] = texts
    _write(folder, "status.txt", f"{outcome} exit={exit_code} wall_sec={wall:.6f}\n")
    _write(folder, "resource.json", _json({"schema_version": 1, **usage}))
    _write(folder, "meta.json.part", _json(meta))
    if supervisor.signalled:  # the program may have had the same signal, and ended early
        raise Stopped
    os.replace(os.path.join(folder, "meta.json.part"), os.path.join(folder, "meta.json"))
    return meta


def _attempt(
    spec: RunSpec,
    supervisor: Supervisor,
    env: dict[str, str],
    reading: Reading,
    confines: Confines,
    refusal: Refusal | None,
    names: set[str],
    output: OutputDigest | None,
) -> tuple[str, int, str, Exit]:
    """Run once. Returns the outcome, the exit code, a reason and the figures.

    `names` are the variables whose values must not be in what we write.
    """
    argv, stdin, limit = spec["argv"], spec.get("stdin"), time_limit(spec)
    capped = limit != spec["timeout"]
    is_own_folder = run_folder.is_own_folder(spec)
    prefix = run_folder.CAPTURING if is_own_folder else ""
    stdout, stderr = captures(spec, prefix, None if spec.get("judge") else reading)

    def write_stdout(data: bytes) -> None:
        stdout.write(data)
        if output:
            output.add(data)

    try:
        if refusal:
            said = f"{refusal['detail']}\n{refusal.get('log', '')}"
            stderr.write(variables.masked(said, names).encode(errors="replace"))
            return refusal["outcome"], refusal["exit_code"], refusal["detail"], Exit(0, 0.0)
        ended = supervisor.run(argv, env, stdin, (write_stdout, stderr.write), limit, confines)
    except CannotLaunch as cause:
        stderr.write(variables.masked(f"{cause}\n", names).encode(errors="replace"))
        return "missing-bin", 127, str(cause), Exit(0, 0.0)
    finally:
        stdout.close()
        stderr.close()
        if is_own_folder:
            run_folder.take_back(spec["folder"], (*run_folder.STREAMS, *run_folder.UNTIMED_LOGS))
    ended = ended._replace(stdout_bytes=stdout.total)
    if ended.out_of_memory:
        return "out-of-memory", 137, f"it held over {(confines.memory or 0) >> 20:,} MiB", ended
    if ended.timed_out:
        return "capped" if capped else "timeout", 124, f"stopped after {limit:.4g} s", ended
    if ended.code < 0:
        reason = f"ended by signal {-ended.code} ({signal.strsignal(-ended.code)})"
        return "killed-or-incomplete", 128 - ended.code, reason, ended
    if ended.code not in spec.get("ok_exit", [0]):
        return "failed", ended.code, f"exit code {ended.code}", ended
    return "completed", ended.code, "", ended


def _await_preemption(spec: RunSpec, supervisor: Supervisor, ended: Exit, code: int) -> None:
    """Whoever killed the program may be about to stop us too. Then it is no evidence."""
    if ended.timed_out or ended.out_of_memory or not ended.wall or not code:
        return
    if spec.get("preemptible") or code - 128 in _FROM_OUTSIDE:
        supervisor.pause(2.0 if spec.get("preemptible") else 0.25)
        if supervisor.signalled or supervisor.cut_off:
            raise Stopped


def _write_command(spec: RunSpec, env: dict[str, str]) -> None:
    """Write argv.txt and env.txt. `spec` holds marks."""
    names = variables.names_in(spec)
    recorded = {
        name: variables.mark(name) if name in names else variables.marked(value, names)
        for name, value in env.items()
        if _RECORDED_VARIABLES.fullmatch(name) and not _SECRET.search(name)
    }
    assignments = [f"{name}={value}" for name, value in sorted((recorded | spec["env"]).items())]
    for file, lines in (("argv.txt", spec["argv"]), ("env.txt", assignments)):
        _write(spec["folder"], file, "".join(f"{line}\n" for line in variables.shown(lines)))


def _json(content: Any) -> str:
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _write(folder: str, name: str, text: str) -> None:
    with open(os.path.join(folder, name), "wb") as file:
        file.write(text.encode(errors="surrogateescape"))
