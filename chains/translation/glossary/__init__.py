"""Glossaries: reading one, and finding its terms in a text."""
