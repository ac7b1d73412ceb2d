"""Tune a command-line program against a wall clock, as a Snakemake workflow."""

import os

__version__ = "0.1.0"

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_CHECKOUT = os.path.dirname(os.path.dirname(_PACKAGE))
_BUNDLED = os.path.join(_PACKAGE, "bundled")

#: The folder that holds workflow/ and profiles/: inside the wheel, or the checkout.
HOME = _BUNDLED if os.path.isdir(_BUNDLED) else _CHECKOUT

#: What a user's Snakefile names in `include:` or in a `module`.
SNAKEFILE = os.path.join(HOME, "workflow", "Snakefile")
