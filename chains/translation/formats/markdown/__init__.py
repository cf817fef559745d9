"""Markdown, with its front matter and the extensions of documentation sites."""
