"""Gettext's PO files."""
