"""Commands that teach and measure the SQL agent: `learn`, `verified` and `eval`."""
