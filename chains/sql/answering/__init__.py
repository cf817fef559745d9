"""Prose about the rows, and the check on its numbers."""
