"""The Python interface: `Study`, `tune` and `load`."""
