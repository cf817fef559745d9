"""What is dropped from a model's reply, and what the rest must pass."""
