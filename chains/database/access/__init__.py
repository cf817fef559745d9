"""What a caller may see of a database: its scope and its row filters."""
