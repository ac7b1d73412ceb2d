"""A whole round as answers and tables, for the reports and for Python."""
