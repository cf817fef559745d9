"""Which values a text cites, and whether a caller with a narrower view has them in its own rows."""
