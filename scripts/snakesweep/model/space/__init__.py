"""Search spaces: parameters, constraints and samplers.

A point is a row of codes, one per parameter: the index of a discrete value, or a position from
0 to 1 on a continuous range. An inactive parameter has the code -1.
"""
