"""Keeping a command's relative paths valid for a run that works in its own folder."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from snakesweep.model.arguments import script_words

OUTPUT_OPTION = re.compile(r"-o|--?out(put|file|[-_]\w+)?|>>?")
_SCRIPT_OPTION = re.compile(r"-[a-z]*c")
_SHELL = re.compile(r"(.*/)?(ba|z|da|k)?sh")


class Relocator:
    """`own` are the names that mean a file in the run's folder, whatever `workdir` holds."""

    def __init__(self, workdir: Path, own: Collection[str]) -> None:
        self._workdir, self._own = workdir, {os.path.normpath(name) for name in own}
        self._own |= {name.partition(os.sep)[0] for name in self._own} - {".."}

    def command(self, argv: Sequence[str], values: Collection[str]) -> list[str]:
        """With each word that names an existing file made absolute, but for outputs.

        A parameter's value, one of `values`, must look like a path to count as one.
        """
        moved = []
        for place, word in enumerate(argv):
            option, equals, path = word.partition("=") if word.startswith("-") else ("", "", word)
            is_output = OUTPUT_OPTION.fullmatch(option or (argv[place - 1] if place else ""))
            is_bare = os.sep not in path and (place == 0 or (path in values and "." not in path))
            if not (is_output or is_bare or _is_script(argv, place)) and self._is_outside(path):
                word = f"{option}{equals}{os.path.normpath(self._workdir / path)}"
            moved.append(word)
        return moved

    def links(self, argv: Sequence[str], inputs: Sequence[Path]) -> dict[str, str]:
        """The links to make in the run's folder: by name, their targets.

        They serve the paths that cannot be rewritten: those in a script, or in an input file.
        """
        names = [os.path.relpath(path, self._workdir) for path in inputs]
        for script in (
            word for place, word in enumerate(argv) if " " in word or _is_script(argv, place)
        ):
            words = script_words(script)
            pairs = zip(["", *words], words, strict=False)
            names += [word for before, word in pairs if not OUTPUT_OPTION.fullmatch(before)]
        tops = (
            os.path.normpath(name).partition(os.sep)[0] for name in names if self._is_outside(name)
        )
        return {
            top: str(self._workdir / top) for top in tops if top != ".." and top not in self._own
        }

    def _is_outside(self, path: str) -> bool:
        name = os.path.normpath(path)
        is_relative = bool(path) and not os.path.isabs(path) and name not in (".", *self._own)
        return is_relative and os.path.exists(self._workdir / path)


def _is_script(argv: Sequence[str], place: int) -> bool:
    before = argv[max(place - 2, 0) : place]
    return len(before) == 2 and bool(
        _SHELL.fullmatch(before[0]) and _SCRIPT_OPTION.fullmatch(before[1])
    )
