"""A query's whole result as a file for a spreadsheet."""

from chains.export.exporting import FORMATS, Export, Format, export

__all__ = ["FORMATS", "Export", "Format", "export"]
