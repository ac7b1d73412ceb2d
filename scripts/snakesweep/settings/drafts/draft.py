"""A drafted space as YAML."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from snakesweep import limits
from snakesweep.errors import SweepError
from snakesweep.model.numbers import parse_number
from snakesweep.settings.drafts.entries import Entry
from snakesweep.settings.template import STYLE

_HEADING = [
    "A draft: delete the options that you do not want to tune, and name this file as 'space'.",
    "Options can change a program's answer, not only its speed. Set 'agree' or 'check' for that.",
    "Use search: adaptive, as a grid of all these would be far too large.",
]
_BY_HAND = """Try the program's longer help, or write the space by hand, as in:

space:
  level: {int: [1, 9], default: 6}     # passed as --level 3
  mode: {choice: [fast, exact], default: exact}"""
_LONGEST_COMMENT = 300


def check_size(entries: Sequence[Entry]) -> None:
    """Raises SweepError if no option can be used, or too many."""
    usable = sum(not entry.left_out for entry in entries)
    if usable > limits.PARAMETERS:
        raise SweepError(
            f"this text has {usable:,} options, and a space takes {limits.PARAMETERS:,}. "
            "Pick some, as in: CMD --help | grep PATTERN | snakesweep space -"
        )
    if usable:
        return
    found = "It names no option in a line of its own"
    if entries:
        reasons = (f"{entry.option.word} ({entry.left_out})" for entry in entries[:4])
        more = f" and {len(entries) - 4:,} more" if entries[4:] else ""
        found = f"It names {', '.join(reasons)}{more}"
    raise SweepError(f"this text has no option that can be tuned. {found}. {_BY_HAND}")


def draft(
    entries: Sequence[Entry], constraints: Sequence[str] = (), remarks: Sequence[str] = ()
) -> str:
    check_size(entries)
    usable = [entry for entry in entries if not entry.left_out]
    styles = Counter(style for entry in usable if "{name}" in (style := _style(entry)))
    usual = styles.most_common(1)[0][0] if styles else STYLE
    heading = [*_HEADING, *remarks]
    if unknown := [entry.name for entry in usable if _default(entry) is None]:
        heading.append(
            f"No default is known for {len(unknown)} of them, such as {unknown[0]}. For a "
            "baseline, give each a 'default', or set 'baseline'."
        )
    lines = [f"# {_comment(line)}" for line in heading] + [f"style: {_quoted(usual)}", "space:"]
    lines += [_line(entry, usual) for entry in usable]
    if left_out := [entry for entry in entries if entry.left_out]:
        lines += ["", "  # Left out. To tune one of these, give its values yourself."]
        lines += [
            f"  # {_comment(f'{one.option.word}: {one.left_out}. {one.option.help}')}"
            for one in left_out
        ]
    if constraints:
        lines += ["", "constraints:", *(f"  - {json.dumps(text)}" for text in constraints)]
    return "\n".join(lines) + "\n"


def _line(entry: Entry, usual_style: str) -> str:
    option, default = entry.option, _default(entry)
    if entry.ends:
        ends = ", ".join(map(entry.text_of, entry.ends))
        keys = [f"{'int' if entry.is_whole else 'float'}: [{ends}]"]
    else:
        keys = [
            f"{'flag' if entry.is_flag else 'choice'}: [{', '.join(map(_quoted, entry.texts))}]"
        ]
    if entry.is_log:
        keys.append("log: true")
    if default is not None:
        keys.append(f"default: {_quoted(default)}")
    if (style := _style(entry)) and style != usual_style:
        keys.append(f"style: {_quoted(style)}")
    if option.when:
        keys.append(f"when: {json.dumps(option.when)}")
    notes = f" ({'; '.join(entry.notes)})" if entry.notes else ""
    said = (_comment(option.help) + notes).strip()
    return f"  {_quoted(entry.name)}: {{{', '.join(keys)}}}" + (f"  # {said}" if said else "")


def _default(entry: Entry) -> str | None:
    default = entry.option.default
    if entry.ends:
        number = parse_number(default or "")
        return None if number is None else entry.text_of(number)
    return default


def _style(entry: Entry) -> str:
    before, value, after = entry.option.style.rpartition("{value}")
    return re.sub(rf"{re.escape(entry.name)}(?=[ =:]?$)", "{name}", before) + value + after


def _quoted(text: str) -> str:
    """Settings are read as typed, so only YAML's own signs need quotes."""
    is_plain = re.fullmatch(r"-{0,2}\w[\w.+=-]*", text) and text.lower() not in ("null", "none")
    return text if is_plain else json.dumps(text)


def _comment(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)[:_LONGEST_COMMENT].strip()
