"""From a question to the tables, values and examples that it needs."""
