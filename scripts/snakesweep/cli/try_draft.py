"""`snakesweep space --try`: the program itself corrects a draft."""

import contextlib
import hashlib
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

from rich.console import Console
from rich.progress import track

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.numbers import parse_number
from snakesweep.settings.drafts.entries import Entry
from snakesweep.settings.drafts.tuning import may_destroy

#: Those of success, and those by which SAT solvers and their kin give an answer.
_GOOD_EXITS = (0, 10, 20, 30)
#: The run at the defaults gets this many seconds. Others get this multiple of what it took, and
#: at least so many seconds.
_FIRST_SECONDS, _SLOWER, _LEAST_SECONDS = 60.0, 20, 2.0
#: An end that is refused moves half-way to the default, so often.
_HALVINGS = 4
_PATH = re.compile(r"[^\s=<>|;&'\"(),]+")


class _Ending(NamedTuple):
    #: None if it was stopped.
    status: int | None
    stdout: str
    last_words: str
    seconds: float


class Trier:
    """`template` is the user's command, with `{args}` where the options go."""

    def __init__(self, template: str, timeout: float | None) -> None:
        try:
            self._words = shlex.split(template)
        except ValueError as error:
            raise SweepError(f"--try has an unclosed quote: {template}") from error
        if not self._words or not (program := shutil.which(self._words[0])):
            raise SweepError(f"--try cannot run '{template}'. Check its name, or give its path.")
        self._words[0] = os.path.abspath(program)
        if "{args}" not in template:
            self._words.append("{args}")
        self._inputs = dict(_named_inputs(self._words[1:]))
        self._timeout = timeout or _FIRST_SECONDS
        self._usual = self._run([])
        if self._usual.status not in _GOOD_EXITS:
            raise SweepError(
                f"at its defaults, the command of --try {self._fault(self._usual)}. Give one that "
                "works, and ends in a few seconds. It runs in a scratch folder, with copies of "
                "the files that it names."
            )
        self._timeout = timeout or max(_SLOWER * self._usual.seconds, _LEAST_SECONDS)
        self._is_steady = self._run([]).stdout == self._usual.stdout

    @property
    def remarks(self) -> list[str]:
        if self._is_steady:
            return ["The program has tried each option's ends. Some may change its stdout."]
        return ["The program has tried each option's ends. Its stdout differs from run to run."]

    def correct(self, entries: Sequence[Entry]) -> None:
        usable = [entry for entry in entries if not entry.left_out]
        pool, console = ThreadPoolExecutor(len(os.sched_getaffinity(0))), Console(stderr=True)
        try:
            done = pool.map(self._correct, usable)
            for _ in track(
                done, "Trying", len(usable), console=console, disable=not console.is_terminal
            ):
                pass
        finally:
            pool.shutdown(cancel_futures=True)

    def _correct(self, entry: Entry) -> None:
        if may_destroy(entry.option):
            entry.left_out = "it speaks of deleting or overwriting, so it was not tried"
            return
        endings: dict[str, _Ending] = {}

        def works(text: str) -> bool:
            style = entry.option.style or "{value}"
            words = [word.replace("{value}", text) for word in style.split()]
            endings[text] = self._run(words) if text else self._usual
            return endings[text].status == self._usual.status

        if entry.ends:
            low, high = (self._nearest_working(entry, end, works) for end in entry.ends)
            entry.ends = (
                (low, high) if low is not None and high is not None and low < high else None
            )
            is_usable = entry.ends is not None
        else:
            kept = tuple(filter(works, entry.texts))
            is_usable = kept == entry.texts if entry.is_flag else len(kept) > 1
            entry.texts = kept
        refused = {t: one for t, one in endings.items() if one.status != self._usual.status}
        if refused:
            text, ending = next(iter(refused.items()))
            entry.notes.append(f"with {text} it {self._fault(ending)}")
        if not is_usable:
            entry.left_out = entry.notes[-1]
        stdouts = {one.stdout for text, one in endings.items() if text not in refused}
        if self._is_steady and stdouts - {self._usual.stdout}:
            entry.notes.append("it changes stdout")

    @staticmethod
    def _nearest_working(entry: Entry, end: float, works: Callable[[str], bool]) -> float | None:
        assert entry.ends
        low, high = entry.ends
        default = parse_number(entry.option.default or "")
        goal = default if default is not None and low <= default <= high else None
        if goal is None:
            goal = math.sqrt(low * high) if entry.is_log else (low + high) / 2
        tries = [end]
        for _ in range(_HALVINGS):
            last = tries[-1]
            tries.append(math.sqrt(last * goal) if entry.is_log else (last + goal) / 2)
        texts = dict.fromkeys(map(entry.text_of, [*tries, goal]))
        return next((float(text) for text in texts if works(text)), None)

    def _fault(self, ending: _Ending) -> str:
        if ending.status is None:
            return f"had not ended after {self._timeout:.3g} s"
        return f"exits with {ending.status}" + (
            f": {ending.last_words}" if ending.last_words else ""
        )

    def _run(self, arguments: list[str]) -> _Ending:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as stdout:
            for path, name in self._inputs.items():
                copy = Path(folder, name)
                copy.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if os.path.isdir(path) else shutil.copy2)(path, copy)
            with tempfile.TemporaryFile() as stderr:
                began = time.monotonic()
                process = subprocess.Popen(
                    self._argv(arguments),
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,
                )
                status = _wait(process, self._timeout)
                seconds = time.monotonic() - began
                said = _last_line(stderr) or _last_line(stdout)
            stdout.seek(0)
            return _Ending(status, hashlib.file_digest(stdout, "sha256").hexdigest(), said, seconds)

    def _argv(self, arguments: list[str]) -> list[str]:
        argv = self._words[:1]
        for word in self._words[1:]:
            word = _PATH.sub(lambda path: self._inputs.get(path[0], path[0]), word)
            word = self._inputs.get(word, word)
            argv += (
                arguments if word == "{args}" else [word.replace("{args}", shlex.join(arguments))]
            )
        return argv


def _named_inputs(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each file or folder that the command names, with its copy's path in the scratch folder."""
    paths = dict.fromkeys(path for word in words for path in (word, *_PATH.findall(word)))
    for number, path in enumerate(paths):
        is_inside = not os.path.isabs(path) and not os.path.normpath(path).startswith(".")
        if os.path.isfile(path):
            size = os.path.getsize(path)
        elif os.path.isdir(path) and is_inside:
            size = sum(one.stat().st_size for one in Path(path).rglob("*") if one.is_file())
        else:
            continue
        if size > limits.TRIED_INPUT_BYTES:
            raise SweepError(
                f"{path} has over {limits.TRIED_INPUT_BYTES // limits.MIB} MiB, and --try copies "
                "it for each run. Give a small input."
            )
        yield path, path if is_inside else f"input-{number}/{os.path.basename(path)}"


def _wait(process: subprocess.Popen[bytes], seconds: float) -> int | None:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _last_line(file: IO[bytes]) -> str:
    file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
    lines = file.read().decode(errors="replace").strip().splitlines()
    telling = [line for line in lines if re.search(r"(?i)error|invalid|must|unknown", line)]
    line = telling[0] if telling else "".join(lines[-1:])
    return "".join(filter(str.isprintable, line)).strip()[:100]
