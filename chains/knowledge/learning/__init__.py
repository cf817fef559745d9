"""Drafts a knowledge file from a profile, from views and from past queries."""
