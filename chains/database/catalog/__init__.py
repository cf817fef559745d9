"""A database's tables, and what their names say of how they are related."""
