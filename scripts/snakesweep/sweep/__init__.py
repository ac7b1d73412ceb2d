"""The steps that the rules call: open, admit, measure, aggregate and close."""
