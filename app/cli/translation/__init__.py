"""Commands that translate: `translate`, `glossary` and `memory`."""
