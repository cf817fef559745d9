"""Definitions from other tools' files. What cannot be expressed exactly is left out."""
