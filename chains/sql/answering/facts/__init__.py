"""What code knows of a result: the roles of its columns, and the facts of all its rows."""
