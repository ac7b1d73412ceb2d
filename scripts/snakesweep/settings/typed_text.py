"""Settings as they were typed.

Snakemake's YAML reader makes `off` false, `007` seven and `1.10` 1.1 before we see them. The
files are therefore read once more with every scalar left as text.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.textfile import read_lines

_TOO_DEEP = (
    f"lists and mappings are nested over {limits.SETTINGS_DEPTH} deep, which is the limit. "
    "Look for stray brackets, or an alias inside its own anchor."
)
_TOO_MANY = (
    f"with every alias written out there are over {limits.SETTINGS_VALUES:,} values, which is the "
    "limit. Use fewer aliases, or put long lists in files."
)


class _TextLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: set[str] = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    where = f"line {key.start_mark.line + 1}"
                    raise SweepError(f"{where}: '{key.value}' is given twice. Keep one.")
                seen.add(key.value)
        if {"deadline", "elapse"} <= seen and seen & {"space", "configs", "command"}:
            raise SweepError("'deadline' and 'elapse' are one setting. Keep 'deadline'.")
        return super().construct_mapping(node, deep)


for _tag in ("null", "bool", "int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def as_typed(
    config: Mapping[str, Any], files: Iterable[Path] = (), assignments: Iterable[str] = ()
) -> dict[str, Any]:
    """`config` with each value replaced by its text in `files` or `--config` assignments."""
    places = [place for file in files for place in _places(*_read_twice(file))]
    check_size(config)
    typed = {key: _restore(key, value, places) for key, value in config.items()}
    for assignment in assignments:
        key, _, text = assignment.partition("=")
        if isinstance(config.get(key), int | float) and _parsed_alike(text, config[key]):
            typed[key] = text
    return typed


def check_yaml(file: Path) -> dict[str, Any]:
    """A settings file's content. An error names the line, which Snakemake's own would not."""
    text = "\n".join(read_lines(file, "the settings file", limits.SETTINGS_BYTES))
    text = text.replace("\t", " ") if file.suffix == ".json" else text
    try:
        _check_text_size(text)
        content = yaml.safe_load(text)
    except SweepError as error:
        raise SweepError(f"{file}, {error}") from error
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise SweepError(
            f"{file}{f', line {mark.line + 1}' if mark else ''}: this is not YAML "
            f"({getattr(error, 'problem', error)}). Indent with spaces, and put single quotes "
            "around text that starts with a brace or holds ': ' or a backslash."
        ) from error
    if not isinstance(content, dict):
        raise SweepError(f"{file} holds no settings. Write one on each line, as in deadline: 10m.")
    return content


def _read_twice(file: Path) -> tuple[Any, Any]:
    text = "\n".join(read_lines(file, "the settings file", limits.SETTINGS_BYTES))
    try:
        _check_text_size(text)
        return yaml.safe_load(text), yaml.load(text, _TextLoader)
    except SweepError as error:
        raise SweepError(f"{file}, {error}") from error
    except yaml.YAMLError:  # JSON that is no YAML; Snakemake's reading of it stands
        return None, None


def _places(parsed: Any, typed: Any) -> Iterator[tuple[Mapping[Any, Any], Mapping[Any, Any]]]:
    """Each mapping of a file in both readings: a module's settings may lie at any depth."""
    if isinstance(parsed, Mapping) and len(parsed) == len(typed):
        by_text = dict(zip(typed, parsed.values(), strict=True))
        for key in typed:
            yield from _places(by_text[key], typed[key])
        yield by_text, typed


def _restore(key: Any, value: Any, places: list[Any]) -> Any:
    for parsed, typed in reversed(places):
        if key in parsed and parsed[key] == value:
            return typed[key]
    if isinstance(value, Mapping):  # merged from several sources
        return {name: _restore(name, inner, places) for name, inner in value.items()}
    return value


def _parsed_alike(text: str, value: float) -> bool:
    try:
        return float(text) == value
    except ValueError:
        return text.lower() == str(value).lower()


def _check_text_size(text: str) -> None:
    """Refuse YAML that is too deep or too large, before its values are built, which is slow."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    count = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        endless = False
        if isinstance(event, yaml.AliasEvent):
            count += sizes.get(event.anchor, 1)
            endless = any(anchor == event.anchor for anchor, _ in opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.NodeEvent):
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, count))
            count += 1
        too_deep = endless or len(opened) > limits.SETTINGS_DEPTH
        if too_deep or count > limits.SETTINGS_VALUES:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise SweepError(f"line {line}: {_TOO_DEEP if too_deep else _TOO_MANY}")


def check_size(config: Mapping[str, Any]) -> None:
    """Refuse settings that are too deep or too large."""
    level: list[Any] = [config]
    count = 0
    for _ in range(limits.SETTINGS_DEPTH + 1):
        level = [value for value in level if isinstance(value, Mapping | list | tuple | range)]
        if not level:
            return
        count += sum(map(len, level))
        if count > limits.SETTINGS_VALUES:
            raise SweepError(f"in the settings, {_TOO_MANY}")
        level = [item for v in level for item in (v.values() if isinstance(v, Mapping) else v)]
    raise SweepError(f"in the settings, {_TOO_DEEP}")
