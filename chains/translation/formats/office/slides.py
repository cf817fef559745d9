"""PowerPoint decks: slides with their tables, groups, SmartArt and notes, and their masters."""

import re
from collections.abc import Sequence

from chains.text.languages import Language
from chains.translation.document.open_file import OpenFile
from chains.translation.formats import places, refusals
from chains.translation.formats.office.drawing import DIAGRAMS, DRAWING, Shapes
from chains.translation.formats.office.locales import locale_of
from chains.translation.formats.office.markup import attribute, find, find_all
from chains.translation.formats.office.package import Package, vocabulary
from chains.translation.formats.office.paragraphs import Reader, Template, fill, is_changed

_SLIDES = vocabulary("p", "presentationml")
_PLACEHOLDER = re.compile(r"<p:ph\b(?![^>]*\"ftr\")")


def open_document(data: bytes, suffix: str, budget: int, language: Language) -> OpenFile:
    package = Package(data, suffix, "PowerPoint")
    main, deck = package.main(_SLIDES, "p:presentation")
    locale = locale_of(language)
    reader = Reader(budget)
    shapes = Shapes(reader, locale, has_font=locale.has_glyphs(_theme_font(package, main)))
    slides = {link.id: link.name for link in package.links(main, "slide")}
    templates: dict[str, Template] = {}
    layouts = []
    has_charts = False
    for number, listed in enumerate(find_all(deck, "p:sldId"), 1):
        slide = slides.get(attribute(listed.head, r"\w+:id"))
        if not slide or slide in templates:
            continue
        templates[slide] = shapes.read(package.xml(slide, DRAWING), places.slide(number))
        for _, kind, name in package.links(slide, *DIAGRAMS, "notesSlide", "slideLayout", "chart"):
            if kind == "chart":
                has_charts = True
            elif kind == "slideLayout":
                layouts.append(name)
            elif name not in templates:
                where = places.slide(number) if kind in DIAGRAMS else places.slide_notes(number)
                templates[name] = shapes.read(package.xml(name, DRAWING), where)
    for name in (*layouts, *(link.name for link in package.links(main, "slideMaster"))):
        if name not in templates:
            templates[name] = _read_master(shapes, package.xml(name, DRAWING))
    package.check_the_rest()

    def write(pieces: Sequence[str]) -> bytes:
        return package.write(
            {
                name: fill(template, pieces)
                for name, template in templates.items()
                if is_changed(template, pieces)
            }
        )

    return OpenFile(reader.parts, suffix, write, [refusals.CHARTS] if has_charts else [])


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
            template += [xml[position : shape.start], *shapes.read(shape.xml, places.MASTER)]
            position = shape.end
    return [*template, xml[position:]]
