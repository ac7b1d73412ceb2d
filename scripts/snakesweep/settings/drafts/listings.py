"""Programs that list their parameters in a fixed form, and the choice of a text's reader."""

import re
from collections.abc import Iterator

from snakesweep.model.numbers import parse_number
from snakesweep.settings.drafts.help_text import read_help
from snakesweep.settings.drafts.option import Listing, Option, Range
from snakesweep.settings.drafts.pcs import read_pcs
from snakesweep.settings.drafts.values import read_values

_JAVA = re.compile(r"(?m)^ *(\w+) (\w+) +:?= (\S*) +\{([^}]*)\}")
_Z3 = re.compile(
    r"(?m)^\[module\] (\w+)|^ +([\w.]+) \((bool|unsigned int|double|symbol|string)\)(.*)"
)
_COIN = re.compile(
    r"(?ms)^([A-Za-z ]+ parameters):$|^Command +(\S+) (.*?)(?=^Command |^[A-Za-z ]+:$|\Z)"
)
#: The groups of PostgreSQL's settings that bear on its speed.
_POSTGRES_TUNING = re.compile(
    r"Query Tuning|Resource Usage|Autovacuum|Log / (Settings|Checkpoints)"
)


def read_listing(text: str) -> Listing:
    if listing := read_pcs(text):
        return listing
    for reader in (_postgres, _java, _z3, _coin):
        if options := list(reader(text)):
            return Listing(options)
    return Listing(read_help(text))


def _postgres(text: str) -> Iterator[Option]:
    """`postgres --describe-config`. It prints 0 or FALSE in place of most defaults."""
    for cells in (line.split("\t") for line in text.splitlines()):
        if len(cells) < 8 or cells[3] not in ("BOOLEAN", "INTEGER", "REAL", "STRING", "ENUM"):
            continue
        name, context, group, kind, value, low, high, said = cells[:8]
        option = Option(name, said, f"-c {name}={{value}}", is_whole=kind == "INTEGER")
        if kind == "BOOLEAN":
            option.choices = ("off", "on")
        elif kind in ("INTEGER", "REAL"):
            option.range = Range(float(low), float(high))
            option.default = value if parse_number(value) else None
        if context == "internal" or not _POSTGRES_TUNING.search(group):
            option.left_out = f"it is a setting of {group}"
        yield option


def _java(text: str) -> Iterator[Option]:
    """`java -XX:+PrintFlagsFinal`."""
    for kind, name, value, scope in _JAVA.findall(text):
        option = Option(name, style=f"-XX:{name}={{value}}", is_whole=kind != "double")
        if kind == "bool":
            option.style, option.flag = "", (f"-XX:+{name}", f"-XX:-{name}")
            option.default = "on" if value == "true" else "off"
        elif kind.startswith("ccstr"):
            option.left_out = "it takes text"
        else:
            option.default = value
        if re.search("diagnostic|experimental|develop", scope):
            option.left_out = "it has to be unlocked"
        yield option


def _z3(text: str) -> Iterator[Option]:
    """`z3 -pd`."""
    module = ""
    for heading, name, kind, said in _Z3.findall(text):
        if heading:
            module = f"{heading}."
            continue
        option = Option(module + name, said.strip(), f"{module}{name}={{value}}", kind)
        read_values(option, [])
        if kind in ("unsigned int", "double"):
            option.range = option.range or Range(low=0)
        yield option


def _coin(text: str) -> Iterator[Option]:
    """`cbc -verbose 11 -? -quit`, and the same of clp."""
    section = ""
    for heading, name, said in _COIN.findall(text):
        section = heading or section
        if values := re.search(r"(?s)<(?:Range|Possible).*>", said):
            word = "-" + re.sub(r"[()]", "", name)
            option = Option(word, " ".join(values[0].split()), f"{word} {{value}}", section=section)
            option.help = re.sub(r"(?<=\w)[()]|[()](?=\w)", "", option.help)
            read_values(option, [])
            option.help = said.partition("\n")[0]
            option.choices = tuple(one for one in option.choices if "dummy" not in one)
            yield option
