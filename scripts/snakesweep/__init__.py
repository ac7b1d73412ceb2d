"""Tune a command-line program against a wall clock, as a Snakemake workflow."""

import os

# Every run's launcher imports this package, so nothing slow may be imported here; `typing` is.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from snakesweep.drivers.python.result import Result, load
    from snakesweep.drivers.python.study import Study
    from snakesweep.drivers.python.trial import Trial
    from snakesweep.drivers.python.tune import tune
    from snakesweep.errors import SweepError

__all__ = ["SNAKEFILE", "Result", "Study", "SweepError", "Trial", "load", "tune"]

__version__ = "0.1.0"

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_CHECKOUT = os.path.dirname(os.path.dirname(_PACKAGE))
_BUNDLED = os.path.join(_PACKAGE, "bundled")

#: The folder that holds workflow/ and profiles/: inside the wheel, or the checkout.
HOME = _BUNDLED if os.path.isdir(_BUNDLED) else _CHECKOUT

#: What a user's Snakefile names in `include:` or in a `module`.
SNAKEFILE = os.path.join(HOME, "workflow", "Snakefile")

_MODULES = {
    "Result": "drivers.python.result",
    "Study": "drivers.python.study",
    "SweepError": "errors",
    "Trial": "drivers.python.trial",
    "load": "drivers.python.result",
    "tune": "drivers.python.tune",
}


def __getattr__(name: str) -> object:
    import importlib

    if name not in _MODULES:
        raise AttributeError(f"module 'snakesweep' has no attribute '{name}'")
    return getattr(importlib.import_module(f"snakesweep.{_MODULES[name]}"), name)
