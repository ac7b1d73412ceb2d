"""Keeping the file that was at a result's path before the run: out of sight, and safe."""

import contextlib
import os

_ASIDE = ".stale"


def set_aside(path: str) -> None:
    """If a killed run left a file aside, that is the one to keep, and not what the run wrote."""
    if os.path.isfile(path) and not os.path.isfile(path + _ASIDE):
        os.replace(path, path + _ASIDE)


def discard(path: str) -> None:
    if os.path.isfile(path):
        os.unlink(path)


def put_back(path: str) -> None:
    """The earlier file, if there was one, replaces whatever the run wrote."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        os.replace(path + _ASIDE, path)


def keep_newest(path: str) -> None:
    """After a run that ended by itself: its file stays, or else the earlier one comes back."""
    if os.path.isfile(path):
        discard(path + _ASIDE)
    else:
        put_back(path)
