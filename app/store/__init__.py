"""What lasts: one small repository for each kind of record, on SQLite, PostgreSQL or MySQL."""
