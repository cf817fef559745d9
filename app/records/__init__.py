"""What the service remembers, and who may see it again. `app.store` only keeps it."""
