"""Runs admitted queries on pooled connections, within their limits."""
