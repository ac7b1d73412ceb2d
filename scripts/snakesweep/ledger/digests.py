"""Digests of variables: they show that a value has changed, and are slow to guess it from."""

import functools
import hashlib
import os
import secrets
from collections.abc import Mapping


def variable_digest(name: str) -> str:
    """Of the variable's present value, as `SALT:HASH`."""
    return _digest(os.environ.get(name, ""), secrets.token_hex(16))


def changed_variable(recorded: Mapping[str, str]) -> str | None:
    """The name of a variable that is set, and no longer has its recorded digest."""
    for name, digest in recorded.items():
        if name in os.environ and _digest(os.environ[name], digest.partition(":")[0]) != digest:
            return name
    return None


@functools.cache
def _digest(value: str, salt: str) -> str:
    # The costs are those that scrypt's author gives for a login.
    hashed = hashlib.scrypt(os.fsencode(value), salt=salt.encode(), n=2**14, r=8, p=1, dklen=32)
    return f"{salt}:{hashed.hex()}"
