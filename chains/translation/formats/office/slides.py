"""PowerPoint decks: slides with their tables, groups, SmartArt and notes, and their masters."""

import re
from collections.abc import Sequence

from chains.notices import Notice
from chains.translation.document.reader import OpenFile, ReadOptions
from chains.translation.formats.office.drawing import CHARTS_LEFT, DIAGRAMS, DRAWING, Shapes
from chains.translation.formats.office.locales import locale_of
from chains.translation.formats.office.markup import attribute, find, find_all
from chains.translation.formats.office.package import Package, namespace_of
from chains.translation.formats.office.paragraphs import Reader, Template, changed_parts

_SLIDES = namespace_of("p", "presentationml")
_MASTER = Notice("places.master", "Slide master")
_PLACEHOLDER = re.compile(r"<p:ph\b(?![^>]*\"ftr\")")


def open_slides(data: bytes, suffix: str, options: ReadOptions) -> OpenFile:
    package = Package(data, suffix, "PowerPoint")
    main, deck = package.main(_SLIDES, "p:presentation")
    locale = locale_of(options.language)
    reader = Reader(options.budget)
    shapes = Shapes(reader, locale, has_font=locale.has_glyphs(_theme_font(package, main)))
    slides = {link.id: link.name for link in package.links(main, "slide")}
    templates: dict[str, Template] = {}
    layouts = []
    has_charts = False
    for number, listed in enumerate(find_all(deck, "p:sldId"), 1):
        slide = slides.get(attribute(listed.head, r"\w+:id"))
        if not slide or slide in templates:
            continue
        place = Notice("places.slide", "Slide {n}", n=number)
        notes = Notice("places.slide_notes", "Slide {n}, notes", n=number)
        templates[slide] = shapes.read(package.xml(slide, DRAWING), place)
        for _, kind, name in package.links(slide, *DIAGRAMS, "notesSlide", "slideLayout", "chart"):
            if kind == "chart":
                has_charts = True
            elif kind == "slideLayout":
                layouts.append(name)
            elif name not in templates:
                where = place if kind in DIAGRAMS else notes
                templates[name] = shapes.read(package.xml(name, DRAWING), where)
    for name in (*layouts, *(link.name for link in package.links(main, "slideMaster"))):
        if name not in templates:
            templates[name] = _read_master(shapes, package.xml(name, DRAWING))
    package.check_unread_parts()

    def write(pieces: Sequence[str]) -> bytes:
        return package.write(changed_parts(templates, pieces))

    return OpenFile(reader.parts, suffix, write, [CHARTS_LEFT] if has_charts else [])


def _theme_font(package: Package, main: str) -> str:
    for link in package.links(main, "theme"):
        if font := find(package.xml(link.name, DRAWING), "a:ea"):
            return attribute(font.head, "typeface")
    return ""


def _read_master(shapes: Shapes, xml: str) -> Template:
    """Only what shows on slides, which a prompt such as "Click to add a title" does not."""
    template: Template = []
    position = 0
    for shape in find_all(xml, "p:sp"):
        if not _PLACEHOLDER.search(shape.inner):
            template += [xml[position : shape.start], *shapes.read(shape.xml, _MASTER)]
            position = shape.end
    return [*template, xml[position:]]
