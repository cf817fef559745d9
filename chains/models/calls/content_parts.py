"""Content that comes as a list of typed parts."""

from typing import Any

_TEXT = {None, "text", "output_text"}
_THOUGHT = {"thinking", "reasoning", "reasoning_text", "reasoning_content", "thought"}
_HOLDS_WORDS = ("text", "thinking", "reasoning", "summary", "content")


def split(content: Any) -> tuple[str, str]:
    """The text and the thoughts. Other parts, such as images and references, are left out."""
    text, thoughts = [], []
    for part in [content] if isinstance(content, dict) else content:
        if isinstance(part, str):
            text.append(part)
        elif part.get("type") in _THOUGHT or part.get("thought"):
            thoughts.append(_words_in(part))
        elif part.get("type") in _TEXT:
            text.append(_words_in(part.get("text")))
    return "".join(text), "".join(thoughts)


def _words_in(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_words_in, value))
    if isinstance(value, dict):
        return _words_in(next(filter(None, map(value.get, _HOLDS_WORDS)), ""))
    return value if isinstance(value, str) else ""
