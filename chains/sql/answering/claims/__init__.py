"""Traces each number of a sentence to its source, and withholds a sentence that fails."""
