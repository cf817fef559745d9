"""Reads what calamine does not give of a workbook: formulas, formats, indents and outlines.

Each kind of workbook has a module with a `Book`, which gives a sheet's `Markup`.
"""
