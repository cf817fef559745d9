"""Measures how often a model's query returns the same rows as a known good one."""
