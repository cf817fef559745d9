"""The running service: HTTP, settings and the terminal."""
