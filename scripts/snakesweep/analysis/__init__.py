"""Which parameters mattered. `snakesweep.analysis.api` is the way in from a notebook."""
