"""Python values that a user has listed, and the texts by which a round knows them."""

import copy
import hashlib
import io
import pickle
import re
import sys
import types
from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

from snakesweep.errors import SweepError
from snakesweep.model.config import Value, as_text

_PLAIN = (int, float, bool, type(None))
#: A text with an address or a line break cannot name a value on another day, or in a table.
_UNFIT = re.compile(r" at 0x[\da-f]+|[\n\r\0]")


class Listed:
    """The choices of one parameter, or the instances. Different values get different texts.

    With `must_last`, a value is refused unless another process would give it the same text.
    """

    def __init__(self, owner: str, values: Iterable[Any], must_last: bool, words: bool) -> None:
        self._owner, self._must_last, self._words = owner, must_last, words
        self._values: dict[Value, Any] = {}
        self._added: dict[int, tuple[Any, Value]] = {}
        values = list(values)
        spellings = [self._spelling(value) for value in values]
        self._uses = Counter(map(as_text, spellings))
        self.texts = list(map(self._add, values, spellings))

    def __contains__(self, text: Value) -> bool:
        return text in self._values

    def __getitem__(self, text: Value) -> Any:
        return _fresh(self._values[text])

    def text_of(self, value: Any) -> Value:
        """For a value of a baseline or a start, which need not be among those listed."""
        if id(value) in self._added:
            return self._added[id(value)][1]
        for text, own in self._values.items():
            if type(own) is type(value) and self._is_same(own, value):
                return text
        spelling = self._spelling(value)
        return spelling if spelling in self._values else self._add(value, spelling)

    def _add(self, value: Any, text: Value) -> Value:
        if id(value) in self._added:
            return self._added[id(value)][1]
        if self._uses[as_text(text)] > 1 and type(value) not in _PLAIN:
            text = repr(value) if type(value) is str else self._by_content(value)
        first, copies = text, 1
        while text in self._values and not self._is_same(self._values[text], value):
            copies += 1
            text = f"{as_text(first)}-{copies}"
        self._values.setdefault(text, _fresh(value))
        self._added[id(value)] = value, text
        return text

    def _is_same(self, one: Any, other: Any) -> bool:
        if type(one) in (*_PLAIN, str):
            return type(one) is type(other) and repr(one) == repr(other)
        has_equality = any("__eq__" in vars(kind) for kind in type(one).__mro__[:-1])
        return has_equality and (digest := _digest(one)) is not None and digest == _digest(other)

    def _spelling(self, value: Any) -> Value:
        plain = value.tolist() if _is_numpy(value) else value
        if plain is None or type(plain) is str:
            return plain or ""
        if isinstance(plain, list | tuple | range):
            words = tuple(as_text(self._spelling(item)) for item in plain)
            return words if self._words else f"({', '.join(words)})"
        if isinstance(plain, types.FunctionType | types.BuiltinFunctionType):
            is_named = "<" not in plain.__qualname__ and _is_of_a_module(plain)
            name = f"{plain.__module__}.{plain.__qualname__}".removeprefix("__main__.")
            return name if is_named else self._by_content(value)
        if isinstance(plain, set | frozenset):
            return "{" + ", ".join(sorted(as_text(self._spelling(item)) for item in plain)) + "}"
        return self._by_content(value) if _UNFIT.search(text := str(plain)) else text

    def _by_content(self, value: Any) -> str:
        name, digest = getattr(value, "__name__", type(value).__name__), _digest(value)
        if digest is None and self._must_last:
            raise SweepError(
                f"{self._owner} has a {type(value).__name__} that could not be recognised on "
                "resuming, as it cannot be pickled and its text does not tell it apart. List names "
                "instead, and look the objects up in your function."
            )
        return f"{str(name).strip('<>')}-{digest or 'object'}"


class _ContentPickler(pickle.Pickler):
    """Also takes local functions and classes, and gives a set the same bytes in every process."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, types.FunctionType) and "<" in value.__qualname__:
            held = [cell.cell_contents for cell in value.__closure__ or ()]
            return value.__code__, value.__defaults__, value.__kwdefaults__, held
        if isinstance(value, types.CodeType):
            return value.co_name, value.co_code, value.co_consts, value.co_names
        if isinstance(value, type | types.ModuleType):
            return repr(value)
        if type(value) in (set, frozenset):
            return type(value), sorted(str(_digest(item)) for item in value)
        return None


def _digest(value: Any) -> str | None:
    """None for a value that cannot be pickled."""
    stream = io.BytesIO()
    pickler = _ContentPickler(stream, protocol=5)
    pickler.fast = True  # else the bytes depend on which equal parts are one object
    try:
        pickler.dump(value)
    except Exception:  # a user's __reduce__ may raise anything
        return None
    return hashlib.sha256(stream.getvalue()).hexdigest()[:8]


def _is_of_a_module(function: Any) -> bool:
    """Whether it is no method that is bound to an object."""
    return isinstance(getattr(function, "__self__", None), types.ModuleType | types.NoneType)


def _is_numpy(value: Any) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, numpy.generic | numpy.ndarray)


def _fresh(value: Any) -> Any:
    """A copy of a container, so that changing it changes no other trial. Else the value itself."""
    if type(value) is tuple:
        items = tuple(map(_fresh, value))
        return value if all(a is b for a, b in zip(items, value, strict=True)) else items
    if isinstance(value, list | dict):
        own = copy.copy(value)
        for key in value if isinstance(value, dict) else range(len(value)):
            own[key] = _fresh(value[key])
        return own
    is_array = _is_numpy(value) and value.ndim > 0
    return value.copy() if is_array or isinstance(value, set | bytearray | deque) else value
