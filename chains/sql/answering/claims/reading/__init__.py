"""Reads a sentence against a result: its numbers and cues, and what each is said of."""
