"""A fetched page as the text that a reader would see."""

import re

from chains.errors import ToolError
from chains.runtime.lanes import stop_if_abandoned

_META_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.IGNORECASE)
# Browsers read these labels as their supersets, and pages rely on it.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "iso-8859-1": "cp1252", "utf-8": "utf-8-sig"}
_UNSEEN = {"script", "style", "noscript", "template", "svg", "iframe", "nav", "select"}
_BLOCKS = {"p", "div", "br", "hr", "li", "dt", "dd", "tr", "pre", "title", "blockquote", "caption"}
_BLOCKS |= {"section", "article", "header", "footer", "aside", "main", "table", "ul", "ol"}
_BLOCKS |= {f"h{level}" for level in range(1, 7)}


def readable_text(body: bytes, content_type: str, charset: str | None) -> str:
    is_html = "html" in content_type
    if is_html and not charset and (declared := _META_CHARSET.search(body[:4096])):
        charset = declared[1].decode()
    charset = (charset or "utf-8").lower()
    try:
        text = body.decode(_SUPERSETS.get(charset, charset), errors="replace")
    except (LookupError, UnicodeError):
        raise ToolError.of(
            "tools.unknown_encoding",
            "The page is in an unknown encoding, '{charset}'.",
            charset=charset[:40],
        ) from None
    if not is_html or not text.strip():
        return text

    from lxml.etree import HTMLParser

    parser = HTMLParser(target=_Reader())  # type: ignore[arg-type]
    parser.feed(text)
    return str(parser.close())


class _Reader:
    """Takes the parser's events: one line for each block, with a table's cells between bars."""

    def __init__(self) -> None:
        self._lines: list[list[str]] = [[]]
        self._unseen_depth = 0
        self._pre_depth = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        stop_if_abandoned()
        if self._unseen_depth or tag in _UNSEEN or "hidden" in attributes:
            self._unseen_depth += 1
            return
        self._pre_depth += tag == "pre"
        if tag in _BLOCKS:
            self._lines.append([])
        elif tag in ("td", "th") and self._lines[-1]:
            self._lines[-1].append(" | ")

    def end(self, tag: str) -> None:
        if self._unseen_depth:
            self._unseen_depth -= 1
            return
        self._pre_depth -= tag == "pre"
        if tag in _BLOCKS:
            self._lines.append([])

    def data(self, text: str) -> None:
        if self._unseen_depth:
            return
        line = self._lines[-1]
        if not self._pre_depth:
            text = re.sub(r"\s+", " ", text)
            text = text.lstrip() if not line or line[-1].endswith(" ") else text
        if text:
            line.append(text)

    def close(self) -> str:
        return "\n".join(filter(None, ("".join(line).rstrip() for line in self._lines)))
