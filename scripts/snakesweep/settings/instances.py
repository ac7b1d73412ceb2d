"""The settings `instances` and `test_instances`: from what the user wrote to a list."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from snakesweep import limits
from snakesweep.errors import SweepError, suggestion
from snakesweep.model.numbers import parse_number
from snakesweep.model.textfile import SEPARATORS, read_lines

_FORMS = ("file", "range", "values")
_SHARE = re.compile(r"(\d+(?:\.\d+)?) *%")
_LOOKS_LIKE_A_PATH = re.compile(r"/|\.[A-Za-z]\w{0,7}$")
_HEADINGS = ("instance", "instances", "file", "files", "filename", "path", "name")


class Instance(NamedTuple):
    #: A plain value, or a path: from the working directory if it lies inside it.
    key: str
    path: Path | None = None
    #: What followed it on its line of a list. `key` ends with them.
    options: tuple[str, ...] = ()

    @property
    def bare(self) -> str:
        return self.key.removesuffix(f" {shlex.join(self.options)}") if self.options else self.key

    @property
    def name(self) -> str:
        return self.path.stem if self.path else self.bare


class Instances(NamedTuple):
    searched: tuple[Instance, ...]
    held_out: tuple[Instance, ...] = ()
    #: Of `searched`, if that is how the held-out ones are given.
    share: float | None = None


def load_instances(given: Mapping[str, Any], workdir: Path) -> Instances | None:
    if "instances" not in given:
        if "test_instances" in given:
            raise SweepError("'test_instances' needs the setting 'instances'. Add it.")
        return None
    searched = _Reader("instances", workdir).read(given["instances"])
    if "test_instances" not in given:
        return Instances(searched)
    test = given["test_instances"]
    if isinstance(test, str) and (match := _SHARE.fullmatch(test.strip())):
        if not 0 < float(match[1]) < 100 or len(searched) < 2:
            raise SweepError(
                f"test_instances: {test} of {len(searched)} would leave none to search on or none "
                "to test on. Give a share such as 25%, of two instances or more."
            )
        return Instances(searched, share=float(match[1]) / 100)
    held_out = _Reader("test_instances", workdir).read(test)
    seen = {one.path.resolve() if one.path else one.key for one in searched}
    for one in held_out:
        if (one.path.resolve() if one.path else one.key) in seen:
            raise SweepError(
                f"'{one.key}' is in both 'instances' and 'test_instances', so the test would not "
                "be on unseen ones. Keep the two apart, or write test_instances: 25%."
            )
    return Instances(searched, held_out)


class _Reader:
    def __init__(self, setting: str, workdir: Path) -> None:
        self._setting, self._workdir = setting, workdir

    def read(self, given: Any) -> tuple[Instance, ...]:
        found: dict[str, Instance] = {}
        for instance in self._any_form(given):
            if re.search(r"[\n\r\ud800-\udfff]", instance.key):
                raise self._error(
                    f"has {instance.key!a}, which is not one line of UTF-8. Rename it."
                )
            found.setdefault(instance.key, instance)
            if len(found) > limits.INSTANCES:
                raise self._error(f"gives over {limits.INSTANCES:,} instances. Take a sample.")
        if not found:
            raise self._error("gives no instance. List at least one.")
        return tuple(found.values())

    def _any_form(self, given: Any) -> Iterator[Instance]:
        if isinstance(given, str):
            return self._paths(given, self._workdir, "")
        if not isinstance(given, Mapping):
            return self._items([(item, "", ()) for item in self._texts(given)], self._workdir)
        form = next(iter(given), "").lower()
        if len(given) != 1 or form not in _FORMS:
            raise self._error(
                f"takes one key, as in {{range: [0, 99]}}. {suggestion(form, _FORMS)}"
            )
        (value,) = given.values()
        if form == "file":
            return self._listed(self._workdir / os.path.expanduser(str(value)))
        if form == "values":
            return map(Instance, self._texts(value))
        ends = [parse_number(text) for text in self._texts(value)]
        whole = [int(end) for end in ends if end is not None and end.is_integer()]
        if len(ends) != 2 or len(whole) != 2:
            raise self._error("needs two whole numbers, as in {range: [0, 99]}.")
        first = self._texts(value)[0]
        width = len(first) if re.fullmatch(r"0\d+", first) else 0
        return (Instance(f"{number:0{width}d}") for number in range(whole[0], whole[1] + 1))

    def _texts(self, items: Any) -> list[str]:
        items = items if isinstance(items, list) else [items]
        if not all(isinstance(item, str) and item for item in items):
            raise self._error("has an entry that is empty or no text. Put quotes around each.")
        return list(items)

    def _listed(self, path: Path) -> Iterator[Instance]:
        lines = read_lines(path, "the list of instances", limits.TABLE_BYTES)
        items = []
        for number, line in enumerate(lines, start=1):
            text = line.strip().strip(SEPARATORS).strip()
            text = text[1:-1].replace('""', '"') if re.fullmatch('".*"', text) else text
            if text and not text.startswith("#"):
                where = f" ({path.name}, line {number})"
                name, options = self._parts(text, path.parent, where)
                items.append((name, where, options))
        if len(items) > 1 and items[0][0].lower() in _HEADINGS:
            del items[0]
        if items and not self._matches(last := items[-1][0], self._workdir):
            base = path.parent if self._matches(last, path.parent) else self._workdir
            return self._items(items, base)
        return self._items(items, self._workdir)

    def _parts(self, line: str, folder: Path, where: str) -> tuple[str, tuple[str, ...]]:
        """The instance and its options, without a comment. A name with spaces stays whole."""

        def exists(name: str) -> bool:
            return any(os.path.exists(base / name) for base in (self._workdir, folder))

        if not re.search(r"\s", line) or exists(line):
            return line, ()
        line = re.sub(r"\s+#.*", "", line)
        gaps = [gap.start() for gap in re.finditer(r"\s+|$", line)]
        option = re.search(r"\s+--?[^\W\d]|$", line)
        cut = next(
            (gap for gap in gaps[::-1] if exists(line[:gap])), option.start() if option else None
        )
        try:
            return line[:cut].strip('"'), tuple(shlex.split(line[cut:]))
        except ValueError as error:
            raise self._error(f"has an unclosed quote{where}. Close it.") from error

    def _items(
        self, items: Sequence[tuple[str, str, tuple[str, ...]]], base: Path
    ) -> Iterator[Instance]:
        """The instances of a list.

        All are paths if any looks like one, so that a missing file is no plain value.
        """
        are_paths = any(
            _LOOKS_LIKE_A_PATH.search(text) or "*" in text or os.path.isfile(base / text)
            for text, *_ in items
        ) or all(os.path.isdir(base / text) for text, *_ in items)
        for text, where, options in items:
            for one in self._paths(text, base, where) if are_paths else [Instance(text)]:
                if options:
                    yield Instance(f"{one.key} {shlex.join(options)}", one.path, options)
                else:
                    yield one

    def _paths(self, text: str, base: Path, where: str) -> Iterator[Instance]:
        matches = self._matches(text, base)
        if not matches:
            if os.path.isdir(base / text):
                fault = "holds no file"
            else:
                fault = "matches no file" if glob.has_magic(text) else "does not exist"
            raise self._error(
                f"names '{text}'{where}, which {fault}. Relative paths start at the working "
                "directory; for plain values, write {values: [...]}."
            )
        for match in matches:
            path = Path(os.path.normpath(match))
            inside = path.is_relative_to(self._workdir)
            yield Instance(str(path.relative_to(self._workdir) if inside else path), path)

    def _matches(self, text: str, base: Path) -> list[str]:
        path = os.path.join(base, os.path.expanduser(text))
        if os.path.isdir(path):
            below = glob.glob(os.path.join(glob.escape(path), "**"), recursive=True)
            return sorted(filter(os.path.isfile, below))
        if os.path.exists(path):
            return [path]
        found = glob.glob(os.path.expanduser(text), root_dir=base, recursive=True)
        paths = sorted(os.path.join(base, name) for name in found)
        return list(filter(os.path.isfile, paths)) or paths

    def _error(self, fault: str) -> SweepError:
        return SweepError(f"the setting '{self._setting}' {fault}")
