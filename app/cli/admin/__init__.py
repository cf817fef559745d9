"""Commands for an operator: `audit`, `people`, `store` and `sample-db`."""
