"""Finds the tables in CSV, Excel and Parquet files, and writes them to one DuckDB file.

The reading is done by `worker`, in a process of its own. Nothing here is imported for a database
that is a server.
"""
