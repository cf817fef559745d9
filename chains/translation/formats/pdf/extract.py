"""Finds the text of a PDF, and where on its page each piece is.

It runs in a process of its own, because PDFium is not safe in threads, and a small file can make
it use any amount of memory or time. It imports nothing of ours, so that it starts quickly.
"""

import ctypes
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import pypdfium2
from pypdfium2 import raw

# Left, top, right, bottom, with lines running to the right and following one another downward.
Box = tuple[float, float, float, float]
_TURNS: dict[str, Callable[[float, float, float, float], Box]] = {
    "right": lambda left, bottom, right, top: (left, -top, right, -bottom),
    "left": lambda left, bottom, right, top: (-right, -top, -left, -bottom),
    "upside down": lambda left, bottom, right, top: (-right, bottom, -left, top),
    "up": lambda left, bottom, right, top: (bottom, left, top, right),
    "down": lambda left, bottom, right, top: (-top, -right, -bottom, -left),
}
# As a share of a line's height: wider than a space, and narrower than the gap between columns.
_GAP = 0.75


class LockedError(Exception):
    pass


class TooManyPagesError(Exception):
    pass


class TooMuchTextError(Exception):
    pass


class _Text:
    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self.aside: list[str] = []

    def fragments(self) -> Iterator[list[Any]]:
        """Stretches of a line with no wide gap: each one's box, size, boldness and text."""
        characters = list(self._upright())
        turn = _TURNS[self._direction(characters)]
        text: list[str] = []
        indexes: list[int] = []
        left = top = right = bottom = 0.0
        for index, character, place in characters:
            if place is None:
                text.append(character)
                continue
            x0, y0, x1, y1 = turn(*place)
            height = max(y1 - y0, bottom - top)
            same_line = min(y1, bottom) - max(y0, top) > 0.4 * min(y1 - y0, bottom - top)
            # Numbers run against the direction of Arabic and Hebrew.
            if indexes and same_line and left - height * 4 < x1 and x0 - right < height * _GAP:
                left, right = min(left, x0), max(right, x1)
                if len(indexes) < 3:
                    top, bottom = y0, y1
            else:
                if indexes:
                    yield [left, top, right, bottom, *self._font(indexes), "".join(text).strip()]
                text, indexes, (left, top, right, bottom) = [], [], (x0, y0, x1, y1)
            text.append(character)
            indexes.append(index)
        if indexes:
            yield [left, top, right, bottom, *self._font(indexes), "".join(text).strip()]

    def _upright(self) -> Iterator[tuple[int, str, Box | None]]:
        """Text at an angle to the rest, such as a watermark, is set aside. A space has no box."""
        count = raw.FPDFText_CountChars(self._handle)
        angles = Counter(self._angle(index) for index in range(0, count, count // 200 + 1)
                         if not raw.FPDFText_IsGenerated(self._handle, index))  # fmt: skip
        self._usual = max(angles, key=angles.__getitem__, default=0)
        box, is_aside = raw.FS_RECTF(), False
        for index in range(count):
            character = chr(min(raw.FPDFText_GetUnicode(self._handle, index), sys.maxunicode))
            if character in " \r\n\t\xa0\u3000":
                self.aside += " " * is_aside
                yield index, " ", None
            elif is_aside := 20 < (self._angle(index) - self._usual) % 360 < 340:
                self.aside.append(character)
            elif raw.FPDFText_GetLooseCharBox(self._handle, index, box):
                is_hyphen = character in "\x02\ufffe" and raw.FPDFText_IsHyphen(self._handle, index)
                yield (
                    index,
                    "-" if is_hyphen else character,
                    (box.left, box.bottom, box.right, box.top),
                )

    def _angle(self, index: int) -> int:
        return round(math.degrees(raw.FPDFText_GetCharAngle(self._handle, index))) % 360

    def _direction(self, characters: list[tuple[int, str, Box | None]]) -> str:
        """Where most characters lie from the one before, as in vertical or turned type."""
        steps: Counter[str] = Counter()
        for (_, _, one), (_, _, other) in pairwise(characters[:1000]):
            if one and other:
                x, y = other[0] - one[0], other[1] - one[1]
                across, along = "right" if x > 0 else "left", "up" if y > 0 else "down"
                steps[across if abs(x) >= abs(y) else along] += 1
        direction = max(steps, key=steps.__getitem__, default="right")
        return "upside down" if direction == "left" and self._usual == 180 else direction

    def _font(self, indexes: list[int]) -> tuple[float, bool]:
        matrix, name = raw.FS_MATRIX(), ctypes.create_string_buffer(128)
        sizes, is_bold = [], True
        for index in (indexes[0], indexes[len(indexes) // 2], indexes[len(indexes) * 3 // 4]):
            raw.FPDFText_GetMatrix(self._handle, index, matrix)
            scale = math.hypot(matrix.c, matrix.d)
            sizes.append(raw.FPDFText_GetFontSize(self._handle, index) * scale)
            raw.FPDFText_GetFontInfo(self._handle, index, name, len(name), None)
            is_bold &= any(word in name.value for word in (b"Bold", b"CMBX", b"-Medi"))
        return round(abs(sorted(sizes)[1]), 1), is_bold


def _is_a_picture(page: Any) -> bool:
    width, height = page.get_size()
    pictures = page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE], max_depth=3)
    boxes = (picture.get_bounds() for picture in pictures)
    return bool(sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) > width * height / 2)


def main(data: bytes, max_pages: int, max_characters: int) -> Iterator[str]:
    """Each page as JSON, whose reader joins the halves of a character that PDFium gives apart."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise LockedError from None
        raise
    if len(document) > max_pages:
        raise TooManyPagesError
    for page in document:
        text_page = page.get_textpage()
        if (max_characters := max_characters - text_page.count_chars()) < 0:
            raise TooMuchTextError
        text = _Text(text_page.raw)
        fragments = list(text.fragments())
        is_picture = text_page.count_chars() < 100 and _is_a_picture(page)
        yield json.dumps([fragments, "".join(text.aside), is_picture])
        page.close()
