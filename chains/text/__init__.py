"""Scripts, languages and words, for every chain."""
