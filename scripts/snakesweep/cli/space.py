"""`snakesweep space`: a draft of a space, from a program's help."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.textfile import read_lines

_SECONDS = 10


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option("--try", "tried", metavar="'CMD {args}'", help="Let this command correct the draft.")
@click.option("--timeout", type=click.FloatRange(0, min_open=True), help="Seconds for each try.")
@click.argument("command", nargs=-1, required=True, metavar="-- CMD... | FILE.pcs | -")
def space(command: tuple[str, ...], tried: str | None, timeout: float | None) -> None:
    """Draft a space from a program's help, and print it as YAML.

    \b
    snakesweep space -- cadical --help > space.yaml
    snakesweep space --try 'xz -c {args} data' -- xz --long-help
    gcc -O2 -Q --help=optimizers | snakesweep space -
    """
    from snakesweep.settings.drafts.draft import check_size, draft
    from snakesweep.settings.drafts.entries import entries_of
    from snakesweep.settings.drafts.listings import read_listing

    text, status = _text(command)
    listing = read_listing(text)
    entries, remarks = entries_of(listing.options), _kept_options(command)
    if status and not entries:  # many exit with 1 after their help
        last = text.strip().rpartition("\n")[2][:200]
        raise SweepError(
            f"{command[0]} exited with {status}{f' ({last})' if last else ''}, and listed no "
            "option. Name the option that prints its help, or write 'space' by hand."
        )
    check_size(entries)
    if tried is not None:
        from snakesweep.cli.try_draft import Trier

        trier = Trier(tried, timeout)
        trier.correct(entries)
        remarks += trier.remarks
    click.echo(draft(entries, listing.constraints, remarks), nl=False)


def _text(command: tuple[str, ...]) -> tuple[str, int]:
    """With the exit status of the command that printed it."""
    if command == ("-",):
        data, status = sys.stdin.buffer.read(limits.SETTINGS_BYTES + 1), 0
    elif len(command) == 1 and command[0].lower().endswith(".pcs"):
        return "\n".join(read_lines(Path(command[0]), "the space", limits.SETTINGS_BYTES)), 0
    else:
        data, status = _output(command)
    if len(data) > limits.SETTINGS_BYTES:
        raise SweepError(
            f"the text is over {limits.SETTINGS_BYTES // limits.MIB} MiB, which no help is. Name "
            "the option that prints the help."
        )
    return data.decode("utf-8-sig", errors="replace"), status


def _kept_options(command: tuple[str, ...]) -> list[str]:
    """A remark on the options beside the request for help, as the defaults may depend on them."""
    others = [word for word in command[1:] if re.match(r"-(O|m|f|X(?!X:\+Print)|std)", word)]
    if not others:
        return []
    return [f"Its defaults are those of {command[0]} {shlex.join(others)}. Keep that in 'command'."]


def _output(command: tuple[str, ...]) -> tuple[bytes, int]:
    """Both streams, and the exit status."""
    env = {**os.environ, "LC_ALL": "C.UTF-8", "COLUMNS": "200"}
    with tempfile.TemporaryFile() as file:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            raise SweepError(
                f"cannot run {command[0]}: {error.strerror}. Check its name, or give its path."
            ) from error
        try:
            for _ in range(10 * _SECONDS):
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(0.1)
                if (
                    process.returncode is not None
                    or os.fstat(file.fileno()).st_size > limits.SETTINGS_BYTES
                ):
                    file.seek(0)
                    return file.read(limits.SETTINGS_BYTES + 1), process.returncode or 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    raise SweepError(
        f"{command[0]} had not ended after {_SECONDS} s. Name the option that prints its help."
    )
