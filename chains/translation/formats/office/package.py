"""The archive that an Office file is: its limits, its refusals, and its parts as checked XML."""

import io
import posixpath
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lxml import etree

from chains.errors import InputError, TooLargeError
from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.formats import refusals
from chains.translation.formats.office.markup import attribute, find_all

MAX_UNPACKED_BYTES = 1024 * 1024 * 1024
# Of the parts that are searched for text. A 300-page document has about 5 MB.
MAX_XML_BYTES = 128 * 1024 * 1024
MAX_MEMBERS = 50_000

_COMPOUND_FILE = bytes.fromhex("d0cf11e0a1b11ae1")
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_DIRECTORY_ENTRY = b"PK\x01\x02"
_CHUNK = 1024 * 1024
_DECLARATION = re.compile(
    rb"""(?:\xef\xbb\xbf)?<\?xml(?![^>]*encoding\s*=\s*["'](?!utf-8))[^>]*>|(?=<\w)""", re.I
)
_UNUSUAL = re.compile(rb"<[!?]|</[^>\s]*+\s")
_PROLOG = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'


class Namespace(NamedTuple):
    """A namespace, as the usual and the Strict files name it, and the prefix that Office uses."""

    prefix: str | None
    names: tuple[str, ...]


def namespace_of(prefix: str | None, name: str) -> Namespace:
    usual = f"http://schemas.openxmlformats.org/{name}/2006/main"
    return Namespace(prefix, (usual, f"http://purl.oclc.org/ooxml/{name}/main"))


_RELATIONSHIPS = Namespace(None, ("http://schemas.openxmlformats.org/package/2006/relationships",))


class Link(NamedTuple):
    """A part that another refers to. `kind` is the end of its type, such as "header"."""

    id: str
    kind: str
    name: str


class _Checker:
    """A parser's target that builds nothing. Entities are declared in a DOCTYPE, so it has none."""

    def doctype(self, *_: object) -> None:
        raise InputError(
            Notice(
                "documents.doctype",
                "The file's XML has a DOCTYPE, which Office never writes and which could read "
                "other files. Open it in Office and save it again.",
            ),
            code="damaged_file",
        )

    def close(self) -> None:
        pass


class Package:
    """`program` is the one that saves such files, and `suffix` the file's."""

    def __init__(self, data: bytes, suffix: str, program: str) -> None:
        self._suffix = suffix
        self._program = program
        self._xml_bytes = 0
        if data.startswith(_COMPOUND_FILE):
            raise refusals.locked() if _ENCRYPTED in data else refusals.old_binary(program, suffix)
        # Counted first, because listing millions of members is itself slow.
        if data.count(_DIRECTORY_ENTRY) > MAX_MEMBERS:
            raise TooLargeError.of(
                "documents.too_many_members",
                "The file holds more than {limit:,} slides, pictures and other parts. Split it.",
                limit=MAX_MEMBERS,
            )
        with self._damage():
            self._archive = ZipFile(io.BytesIO(data))
        self._members = {_key(member.filename): member for member in self._archive.infolist()}
        self._unread = set(self._members)
        self._check_members()

    def _check_members(self) -> None:
        members = self._members.values()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise TooLargeError.of(
                "documents.unpacks_too_large",
                "Unpacked, the file is over the limit of {megabytes:,} MB. Split it.",
                megabytes=MAX_UNPACKED_BYTES >> 20,
            )
        if any(member.flag_bits & 1 for member in members):
            raise refusals.locked()
        # The other methods, which Office does not read, unpack with no bound on memory.
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in members):
            raise refusals.damaged(self._program, self._suffix)

    def main(self, namespace: Namespace, root: str) -> tuple[str, str]:
        """The name and XML of the package's main part."""
        for link in self.links("", "officeDocument"):
            xml = self.xml(link.name, namespace)
            if re.search(rf"<{root}[\s>]", xml):
                return link.name, xml
        raise refusals.damaged(self._program, self._suffix)

    def links(self, name: str, *kinds: str) -> list[Link]:
        """The parts of these kinds that the part `name` refers to, in the order of `kinds`."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self._members:
            return []
        links = []
        for found in find_all(self.xml(listing, _RELATIONSHIPS), "Relationship"):
            kind = attribute(found.head, "Type").rpartition("/")[2]
            if kind in kinds and attribute(found.head, "TargetMode") != "External":
                target = _key(posixpath.join("/", folder, attribute(found.head, "Target")))
                if target in self._members:
                    links.append(Link(attribute(found.head, "Id"), kind, target))
        return sorted(links, key=lambda link: (kinds.index(link.kind), len(link.name), link.name))

    def xml(self, name: str, namespace: Namespace) -> str:
        """A part, checked to be well-formed, and normalised as `markup` expects."""
        member = self._members[name]
        self._xml_bytes += member.file_size
        if self._xml_bytes > MAX_XML_BYTES:
            raise TooLargeError.of(
                "documents.too_much_xml",
                "Unpacked, the file's text and tables are over the limit of {megabytes:,} MB. "
                "Split it.",
                megabytes=MAX_XML_BYTES >> 20,
            )
        self._unread.discard(name)
        with self._damage():
            data = b"".join(self._chunks(member))
            etree.fromstring(data, _parser(target=_Checker()))
            if not _is_normalised(data, namespace):
                return _normalised(data, namespace)
            # As a parser reads line ends.
            return data.decode().replace("\r\n", "\n")

    def check_unread_parts(self) -> None:
        """Unpacks the unread parts, so that damage shows before a translation is paid for."""
        with self._damage():
            for name in self._unread:
                for _ in self._chunks(self._members[name]):
                    pass

    def write(self, changed: Mapping[str, str]) -> bytes:
        written = io.BytesIO()
        with ZipFile(written, "w") as copy:
            for name, member in self._members.items():
                entry = ZipInfo(member.filename)
                # Pictures and films are packed already, and would only take time.
                if name in changed or member.compress_size < member.file_size * 0.9:
                    entry.compress_type = ZIP_DEFLATED
                if name in changed:
                    copy.writestr(entry, changed[name], compresslevel=1)
                    continue
                with copy.open(entry, "w") as stream:
                    stream.writelines(self._chunks(member))
        return written.getvalue()

    def _chunks(self, member: ZipInfo) -> Iterator[bytes]:
        """A member is never unpacked past the size that it declares."""
        with self._archive.open(member) as stream:
            while chunk := stream.read(_CHUNK):
                stop_if_abandoned()
                yield chunk

    @contextmanager
    def _damage(self) -> Iterator[None]:
        unreadable = (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)
        try:
            yield
        except (*unreadable, OverflowError, etree.XMLSyntaxError):
            raise refusals.damaged(self._program, self._suffix) from None


def _key(name: str) -> str:
    return posixpath.normpath(unquote(name).replace("\\", "/")).lstrip("/").lower()


def _parser(target: _Checker | None = None) -> etree.XMLParser:
    return etree.XMLParser(
        target=target,  # type: ignore[arg-type]
        resolve_entities=False,
        no_network=True,
        remove_comments=True,
        remove_pis=True,
    )


def _is_normalised(data: bytes, namespace: Namespace) -> bool:
    declaration = _DECLARATION.match(data)
    if not declaration or _UNUSUAL.search(data, declaration.end()):
        return False
    declares = f"xmlns:{namespace.prefix}" if namespace.prefix else "xmlns"
    return all(
        data.endswith(f'{declares}="'.encode(), 0, found.start())
        for name in namespace.names
        for found in re.finditer(re.escape(name.encode()), data)
    )


def _normalised(data: bytes, namespace: Namespace) -> str:
    """As UTF-8 with the usual prefix. Programs other than Office choose their own."""
    root, usual = etree.fromstring(data, _parser()), namespace.names
    name = next((each for each in usual if each in root.nsmap.values()), usual[0])
    prefixes = {prefix: other for prefix, other in root.nsmap.items() if other != name}
    prefixes[namespace.prefix] = name
    copy = etree.Element(root.tag, dict(root.items()), prefixes)  # type: ignore[arg-type]
    copy.extend(root)
    return _PROLOG + etree.tostring(copy, encoding="unicode")
