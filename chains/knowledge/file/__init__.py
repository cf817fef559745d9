"""The knowledge file: its format, its reloading, and the part that a role may read."""
