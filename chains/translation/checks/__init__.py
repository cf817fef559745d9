"""Checks on a model's reply, and the removal of its chatter."""
