"""Run one process and measure it. Standard library only, and quick to import."""
