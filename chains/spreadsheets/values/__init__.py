"""Gives each column of a table its type, or asks where its cells have two readings.

`column_types` picks a reader from a column's first cells: `numbers` or `dates`, which check every
cell. `codes` keeps what only looks like a number, and `misfits` tells of cells that do not fit.
"""
