"""HTML fragments and whole web pages."""
