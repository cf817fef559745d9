"""Finds the parts of an .xlsx or .xlsb file by their relationships, since their names are free."""

import posixpath
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from zipfile import ZipFile


class Link(NamedTuple):
    # Such as "styles" or "worksheet".
    kind: str
    part: str


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._parts = {_key(each.filename): each for each in archive.infolist()}
        usual = (each for each in ("xl/workbook.xml", "xl/workbook.bin") if each in self._parts)
        self.workbook = next(iter(self.linked("", "officeDocument")), None) or next(usual)

    def open(self, part: str) -> IO[bytes]:
        return self._archive.open(self._parts[part])

    def read(self, part: str) -> bytes:
        return self._archive.read(self._parts[part])

    def xml(self, part: str) -> ElementTree.Element:
        return ElementTree.fromstring(self.read(part).lstrip())

    def links(self, part: str) -> dict[str, Link]:
        """By id, those that lead to a part that is there."""
        folder, name = posixpath.split(part)
        if (listing := posixpath.join(folder, "_rels", f"{name}.rels")) not in self._parts:
            return {}
        links: dict[str, Link] = {}
        for each in self.xml(listing):
            target = each.get("Target", "").replace("\\", "/")
            for place in (posixpath.join(folder, target), unquote(f"{folder}/{target}"), target):
                if _key(place) in self._parts:
                    kind = each.get("Type", "").rpartition("/")[2]
                    links.setdefault(each.get("Id", ""), Link(kind, _key(place)))
        return links

    def linked(self, part: str, kind: str) -> list[str]:
        return [link.part for link in self.links(part).values() if link.kind == kind]


def _key(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()
