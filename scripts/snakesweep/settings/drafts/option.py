"""What a help text, or a listing, says of one option."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    #: Whether each end is itself no value.
    is_open: tuple[bool, bool] = (False, False)


@dataclass
class Option:
    #: As it is typed, such as `--elim`.
    word: str
    help: str = ""
    #: How it is passed with a value, such as `--elim={value}`. Empty for a switch.
    style: str = ""
    #: What the text calls its value, such as `FILE`; and the heading that it stands under.
    placeholder: str = ""
    section: str = ""
    #: For a switch, `on` or `off`.
    default: str | None = None
    #: A switch's text for on, and any for off.
    flag: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    range: Range | None = None
    #: Whether its numbers are whole. None if the text does not say.
    is_whole: bool | None = None
    #: Why it is not drafted, if its reader knows a reason.
    left_out: str = ""
    #: The name that it gets, if not its word's.
    name: str = ""
    #: Of a parameter that someone has already chosen for tuning: its scale and its condition.
    is_chosen: bool = False
    is_log: bool = False
    when: str = ""


@dataclass
class Listing:
    options: list[Option]
    constraints: list[str] = field(default_factory=list)
