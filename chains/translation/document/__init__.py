"""A document as passages, with markers in place of its markup."""
