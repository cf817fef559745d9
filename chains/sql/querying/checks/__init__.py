"""Finds what is wrong with a query that ran, with no model call. One subject a file."""
