"""The loops that ask the core for runs, carry them out, and tell it the results."""
