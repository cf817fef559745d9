"""HTML that is to work in place of its original: its attributes, language, encoding and forms."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from chains.notices import Notice
from chains.runtime.lanes import stop_if_abandoned
from chains.translation.document.atoms import Atom, Span, atoms_of, merged
from chains.translation.document.passage import Part, Passage
from chains.translation.document.placeholders import protected_spans
from chains.translation.document.reader import ReadOptions, has_passage
from chains.translation.document.splitting import parts_of
from chains.translation.document.subflows import CODES, REFERENCE, reference, subflow
from chains.translation.formats.web.html import (
    Elements,
    Html,
    declared_as_utf8,
    entity_spans,
    html_spans,
)

_PROSE = frozenset(
    {"alt", "title", "placeholder", "aria-label", "aria-description", "aria-placeholder"}
    | {"aria-roledescription", "aria-valuetext"}
)
_PROSE_OF_META = re.compile(r"(?:og:|twitter:)?(?:description|keywords|title|image:alt)")
_BUTTONS = ("button", "reset", "submit")
_DOCTYPE = re.compile(r"\s*+<!doctype\s[^>]*+>", re.I)
_HTML = re.compile(r"<html[\s>]", re.I)
_TAG = re.compile(r"<([A-Za-z][^\s/>]*+)")
_ATTRIBUTE = re.compile(
    r"""[\s/]*+(?P<name>[^\s/>][^\s/>=]*+)
        (?:\s*+=\s*+(?P<value>"[^"]*+"|'[^']*+'|[^\s>]*+))?""",
    re.VERBOSE,
)
_LABEL = re.compile(r"[^<]*+")
_CHARSET = re.compile(r"(?<=charset=)\s*+[\w-]++", re.I)
_ESCAPED_CODES = {ord(code): f"&#{ord(code)};" for code in CODES}


class _Text(Html):
    def escaper(self, passage: Passage) -> Callable[[str], str]:
        escape = super().escaper(passage)
        return lambda text: escape(re.sub(f"[{CODES}]", "", text))


@dataclass(frozen=True)
class _Value(_Text):
    quote: str = '"'

    def encode(self, written: str) -> str:
        return written.replace(self.quote, html.escape(self.quote))


class _Tag:
    """A start tag, and the changes to it."""

    def __init__(self, text: str, opening: re.Match[str]) -> None:
        self.name = opening[1].lower()
        self.start, self.end = opening.span()
        self._text = text
        self._attributes: dict[str, re.Match[str]] = {}
        self._changes: dict[str, str] = {}
        while found := _ATTRIBUTE.match(text, self.end):
            stop_if_abandoned()
            self._attributes.setdefault(found["name"].lower(), found)
            self.end = found.end()

    def __contains__(self, name: str) -> bool:
        return name in self._attributes

    def quote(self, name: str) -> str:
        return "'" if name in self and (self._attributes[name]["value"] or "")[:1] == "'" else '"'

    def raw(self, name: str) -> str:
        value = (self._attributes[name]["value"] or "") if name in self else ""
        return value[1:-1] if value[:1] in "\"'" else value

    def word(self, name: str) -> str:
        return self.raw(name).strip().lower()

    def set(self, name: str, raw: str) -> None:
        if raw != self.raw(name) or name not in self:
            self._changes[name] = f"{self.quote(name)}{raw}{self.quote(name)}"

    @property
    def prose(self) -> list[str]:
        """The names of the attributes that people read."""
        if self.word("translate") == "no" or "notranslate" in self.word("class").split():
            return []
        # A style sheet's title is a name that scripts choose it by.
        wanted = set() if self.name in ("link", "style") else set(_PROSE)
        if self.name in ("option", "optgroup", "track"):
            wanted.add("label")
        elif self.name == "meta":
            if _PROSE_OF_META.fullmatch(self.word("name") or self.word("property")):
                wanted.add("content")
        elif self.name == "input" and self.word("type") in _BUTTONS and not self.submits_its_label:
            wanted.add("value")
        return [name for name in self._attributes if name in wanted]

    @property
    def submits_its_label(self) -> bool:
        """A named submit button sends its label, which the server may compare."""
        is_submit = self.name == "input" and self.word("type") == "submit"
        return is_submit and bool(self.raw("name") and self.raw("value"))

    def written(self) -> str:
        """Up to `end`, which is before the closing bracket."""
        pieces, position = [], self.start
        for name, found in self._attributes.items():
            if name in self._changes:
                pieces += [self._text[position : found.end("name")], "=", self._changes[name]]
                position = found.end()
        added = (f" {name}={raw}" for name, raw in self._changes.items() if name not in self)
        return "".join([*pieces, self._text[position : self.end], *added])


class _Page:
    def __init__(self, text: str, options: ReadOptions) -> None:
        self._text = text
        self._budget = options.budget
        self._language = options.language
        self._spans = html_spans(text, Elements())
        self._tags = {
            span.start: _Tag(text, opening)
            for span in self._spans
            if (opening := _TAG.match(text, span.start, span.end))
        }
        self._subflows: list[list[Part]] = []
        self._declares_encoding = False
        self._own_language = ""

    def parts(self) -> Iterator[Part]:
        for tag in self._tags.values():
            stop_if_abandoned()
            self._set_language(tag)
            self._set_encoding(tag)
            self._keep_what_is_submitted(tag)
            self._extract_prose(tag)
        for part in parts_of(self._atoms(), _Text(), self._budget):
            text = part if isinstance(part, str) else part.original
            for number in map(int, REFERENCE.findall(text)):
                yield from subflow(number, self._subflows[number])
            yield part

    @property
    def submitted_labels(self) -> list[str]:
        labels = (tag.raw("value")[:40] for tag in self._tags.values() if tag.submits_its_label)
        return list(dict.fromkeys(labels))

    def _atoms(self) -> Iterator[Atom]:
        first = {tag.name: tag for tag in reversed(self._tags.values())}
        # Without a declaration, a browser reads UTF-8 as a local encoding.
        before_meta = None if self._declares_encoding else first.get("head") or first.get("html")

        def raw(start: int, end: int) -> str:
            if not (tag := self._tags.get(start)):
                return self._text[start:end]
            meta = '<meta charset="utf-8"/>' if tag is before_meta else ""
            return tag.written() + self._text[tag.end : end] + meta

        return atoms_of(self._text, self._spans, raw)

    def _set_language(self, tag: _Tag) -> None:
        if tag.name == "html":
            self._own_language = tag.word("lang") or tag.word("xml:lang")
            tag.set("lang", self._language.tag)
        for name in ("lang", "xml:lang"):
            if name in tag and tag.word(name) == self._own_language and not self._is_kept(tag):
                tag.set(name, self._language.tag)
        if tag.name == "meta" and tag.word("http-equiv") == "content-language":
            tag.set("content", self._language.tag)
        is_set = tag.name in ("html", "body") and tag.word("dir") in ("ltr", "rtl")
        is_needed = tag.name == "html" and self._language.direction == "rtl"
        if self._language.scripts and (is_set or is_needed):
            tag.set("dir", self._language.direction)

    def _is_kept(self, tag: _Tag) -> bool:
        return tag.name != "html" and tag.word("translate") == "no"

    def _set_encoding(self, tag: _Tag) -> None:
        if tag.name != "meta":
            return
        if "charset" in tag:
            self._declares_encoding = True
            if tag.word("charset") != "utf-8":
                tag.set("charset", "utf-8")
        elif tag.word("http-equiv") == "content-type" and _CHARSET.search(tag.raw("content")):
            self._declares_encoding = True
            if "utf-8" not in tag.word("content"):
                tag.set("content", _CHARSET.sub("utf-8", tag.raw("content")))

    def _keep_what_is_submitted(self, tag: _Tag) -> None:
        """An option with no value submits its text."""
        if tag.name == "option" and "value" not in tag:
            label = _LABEL.match(self._text, self._text.find(">", tag.end) + 1)
            words = re.sub(r"[ \t\r\n\f]+", " ", label[0] if label else "").strip(" ")
            if words:
                tag.set("value", words.replace('"', "&quot;"))

    def _extract_prose(self, tag: _Tag) -> None:
        for name in tag.prose:
            value = tag.raw(name)
            spans: list[Span] = merged(protected_spans(value), entity_spans(value))
            syntax = _Value(tag.quote(name))
            parts = list(filter(None, parts_of(atoms_of(value, spans), syntax, self._budget)))
            if has_passage(parts):
                tag.set(name, reference(len(self._subflows)))
                self._subflows.append(parts)


def read_html(text: str, options: ReadOptions) -> Iterator[Part]:
    if not options.attributes:
        return parts_of(atoms_of(text, html_spans(text, Elements())), Html(), options.budget)
    # A page may leave out the tag that has to declare its language.
    if (doctype := _DOCTYPE.match(text)) and not _HTML.search(text):
        text = f"{doctype[0]}<html>{text[doctype.end() :]}"
    page = _Page(declared_as_utf8(text).translate(_ESCAPED_CODES), options)
    if labels := page.submitted_labels:
        options.warnings.append(
            Notice(
                "formats.submitted_labels",
                "These buttons are not translated, as their form sends their labels: {labels:, }. "
                "Write each as a <button> with a value.",
                labels=labels[:10],
            )
        )
    return page.parts()
