"""The setting `freeze`: a round's own copies of programs and inputs, and commands that use them."""

import os
import re
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from snakesweep import limits
from snakesweep.drivers.round.own_folder import OUTPUT_OPTION
from snakesweep.errors import SweepError
from snakesweep.run.content import IGNORED, members
from snakesweep.settings.model import Settings
from snakesweep.store.round import Round

#: A part of a word that may be a path, as in a script, `--in=data` or `lib:other`.
_PART = re.compile(r"""[^\s;&|()<>"'=:,]+|>>?""")
_LONGEST = 4096


class Frozen:
    """The copies keep their places relative to each other, for programs that look around them."""

    def __init__(self, settings: Settings, round_: Round) -> None:
        self._settings, self._folder = settings, round_.path / "frozen"
        #: Those that lie in no other.
        self.roots = [
            path
            for path in dict.fromkeys(settings.freeze)
            if not any(other in path.parents for other in settings.freeze)
        ]

    def copy(self) -> None:
        """Make the frozen copies. One that is there already stays as it is."""
        for root in (root for root in self.roots if not self._place(root).exists()):
            if sum(map(os.path.getsize, members(str(root)))) > limits.FROZEN_BYTES:
                raise SweepError(
                    f"the setting 'freeze' names {root}, which is over "
                    f"{limits.FROZEN_BYTES >> 30} GiB. Freeze only what you may change."
                )
            part = self._folder / ".part"
            shutil.rmtree(part, ignore_errors=True)
            part.mkdir(parents=True)
            _copy(root, part / "copy")
            self._place(root).parent.mkdir(parents=True, exist_ok=True)
            (part / "copy").rename(self._place(root))
            part.rmdir()

    def located(self, path: Path) -> Path:
        """The copy of `path`, if there is one."""
        path = Path(os.path.normpath(path))
        is_frozen = any(path.is_relative_to(root) for root in self.roots)
        return self._place(path) if is_frozen and os.path.exists(self._place(path)) else path

    def command(
        self, argv: Sequence[str], values: Collection[str], search: str | None
    ) -> list[str]:
        """The command with each frozen path replaced by its copy.

        `values` are those of the parameters, and `search` is the PATH for a bare program's name.
        """
        moved = []
        for before, word in zip(["", *argv], argv, strict=False):
            if not before and os.sep not in word:
                found = Path(shutil.which(word, path=search) or word).absolute()
                moved.append(word if (copy := self.located(found)) == found else str(copy))
            elif OUTPUT_OPTION.fullmatch(before) or OUTPUT_OPTION.fullmatch(word.partition("=")[0]):
                moved.append(word)
            else:
                moved.append(self.text(word, values))
        return moved

    def text(self, text: str, values: Collection[str]) -> str:
        """The text with each frozen path replaced by its copy."""
        if (whole := self._word(text, values)) != text:
            return whole
        is_script, before = bool(re.search(r"\s", text)), ""

        def replaced(part: re.Match[str]) -> str:
            nonlocal before
            word = part[0] if OUTPUT_OPTION.fullmatch(before) else self._word(part[0], values)
            before, head = part[0], text[: part.start()]
            needs_quotes = is_script and not head.count("'") % 2 and not head.count('"') % 2
            return f'"{word}"' if needs_quotes and " " in word else word

        return _PART.sub(replaced, text)

    def _word(self, word: str, values: Collection[str]) -> str:
        """The copy's path if the word names a frozen file, and else the word.

        A parameter's value counts as a path only if it has a slash or a dot.
        """
        if not word or len(word) > _LONGEST or (word in values and not re.search(r"[/.]", word)):
            return word
        path = Path(os.path.normpath(self._settings.cwd / word))
        return word if (copy := self.located(path)) == path else str(copy)

    def _place(self, path: Path) -> Path:
        workdir = self._settings.workdir
        if path.is_relative_to(workdir):
            return self._folder / path.relative_to(workdir)
        return self._folder / ".outside" / path.relative_to(path.anchor)


def _copy(source: Path, target: Path) -> None:
    """Copy a file or folder. A link to a file becomes a copy; one to a folder stays a link."""
    if not source.is_dir():
        shutil.copy2(source, target)
        return
    target.mkdir()
    for entry in (entry for entry in source.iterdir() if entry.name not in IGNORED):
        if entry.is_symlink() and entry.is_dir():
            (target / entry.name).symlink_to(entry.resolve())
        elif entry.is_dir() or (entry.is_file() and os.access(entry, os.R_OK)):
            _copy(entry, target / entry.name)
