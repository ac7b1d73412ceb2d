"""Drafting a space from what a program says of its options."""
