"""Finds what is wrong with a query that ran, with no model call. One kind of fault a file."""
