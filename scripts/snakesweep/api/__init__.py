"""The Python interface: `snakesweep.load` and `snakesweep.tune`."""
