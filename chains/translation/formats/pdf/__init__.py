"""A PDF's text, in reading order, as a Word document."""
