"""Uploads. The store holds the files, and each replica reads them into a copy of its own."""
