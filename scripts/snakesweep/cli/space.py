"""`snakesweep space`: a draft of a space, from a program's help."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile

import click

from snakesweep import limits
from snakesweep.errors import SweepError

_SECONDS = 10


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True, metavar="-- CMD... | -")
def space(command: tuple[str, ...]) -> None:
    """Draft a space from a program's help, and print it as YAML.

    \b
    snakesweep space -- cadical --help > space.yaml
    gcc -O2 -Q --help=optimizers | snakesweep space -
    """
    from snakesweep.settings.draft import draft
    from snakesweep.settings.help_text import read_options

    data, status = (
        (sys.stdin.buffer.read(limits.SETTINGS_BYTES + 1), 0)
        if command == ("-",)
        else _output(command)
    )
    if len(data) > limits.SETTINGS_BYTES:
        raise SweepError(
            f"the text is over {limits.SETTINGS_BYTES // limits.MIB} MiB, which no help is. Name "
            "the option that prints the help."
        )
    text = data.decode("utf-8-sig", errors="replace")
    options = read_options(text)
    if status and not any(
        option.is_usable for option in options
    ):  # some exit with 1 after their help
        last = text.strip().rpartition("\n")[2][:200]
        raise SweepError(
            f"{command[0]} exited with {status}{f' ({last})' if last else ''}. Name the option "
            "that prints its help."
        )
    click.echo(draft(options), nl=False)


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
