"""A program's messages: JSON, YAML, gettext PO and XLIFF."""
