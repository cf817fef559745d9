"""Cuts XML at its tags, so that whatever is not rewritten goes back byte for byte.

It is given only what `Package.xml` has checked: well-formed, with no comments or CDATA, and with
the usual prefixes.
"""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from chains.runtime.lanes import stop_if_abandoned

_ATTRIBUTES = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+"""
_ANY_TAG = re.compile(rf"<([^\s/>]++){_ATTRIBUTES}>")
_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]+)|#(\d+)|(\w+));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}


class Element(NamedTuple):
    name: str
    head: str
    inner: str
    start: int
    end: int

    @property
    def tail(self) -> str:
        return "" if self.head.endswith("/>") else f"</{self.name}>"

    @property
    def xml(self) -> str:
        return self.head + self.inner + self.tail


@lru_cache(maxsize=1024)
def _opening(name: str) -> re.Pattern[str]:
    return re.compile(rf"<({re.escape(name)})(?=[\s/>]){_ATTRIBUTES}>")


def _element(xml: str, tag: re.Match[str]) -> Element:
    head, name = tag.group(0, 1)
    start, inside = tag.span()
    if head[-2] == "/":
        return Element(name, head, "", start, inside)
    closing, opening = f"</{name}>", _opening(name)
    close = xml.index(closing, inside)
    if not opening.search(xml, inside, close):
        return Element(name, head, xml[inside:close], start, close + len(closing))
    position, depth = inside, 1
    while depth:
        close = xml.index(closing, position)
        for nested in opening.finditer(xml, position, close):
            depth += nested[0][-2] != "/"
        position, depth = close + len(closing), depth - 1
    return Element(name, head, xml[inside:close], start, position)


def next_element(xml: str, position: int = 0) -> Element | None:
    tag = _ANY_TAG.search(xml, position)
    return tag and _element(xml, tag)


def children(xml: str) -> Iterator[Element]:
    position = 0
    while child := next_element(xml, position):
        position = child.end
        yield child


def find_all(xml: str, name: str) -> Iterator[Element]:
    """The elements of this name that are not inside another of it."""
    opening, position = _opening(name), 0
    while tag := opening.search(xml, position):
        stop_if_abandoned()
        found = _element(xml, tag)
        position = found.end
        yield found


def find(xml: str, name: str) -> Element | None:
    return next(find_all(xml, name), None)


@lru_cache
def _attribute(name: str) -> re.Pattern[str]:
    return re.compile(rf"""\s{name}\s*=\s*(?:"([^"]*)"|'([^']*)')""")


def attribute(head: str, name: str) -> str:
    found = _attribute(name).search(head)
    return unescape(found[1] or found[2] or "") if found else ""


def with_attribute(head: str, name: str, value: str) -> str:
    """An empty value takes the attribute away."""
    head = _attribute(name).sub("", head, 1)
    if not value:
        return head
    end = len(head) - (2 if head.endswith("/>") else 1)
    value = escape(value).replace('"', "&quot;")
    return f'{head[:end]} {name}="{value}"{head[end:]}'


def with_child(xml: str, name: str, new: str, before: Collection[str]) -> str:
    """The element `xml`, with `new` for its child `name`. Office insists on children's order."""
    parent = next(children(xml))
    others = [child for child in children(parent.inner) if child.name != name]
    at = next((n for n, child in enumerate(others) if child.name in before), len(others))
    inner = [child.xml for child in others]
    inner.insert(at, new)
    return f"{parent.head[:-1].removesuffix('/')}>{''.join(inner)}</{parent.name}>"


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def unescape(xml: str) -> str:
    return _REFERENCE.sub(_character, xml) if "&" in xml else xml


def _character(found: re.Match[str]) -> str:
    return _NAMED[found[3]] if found[3] else chr(int(found[1], 16) if found[1] else int(found[2]))
