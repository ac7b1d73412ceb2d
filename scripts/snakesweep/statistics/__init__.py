"""Estimates, intervals and tests: the one place that racing, confirmation and the reports ask."""
