"""One sheet, written as each kind of workbook. A cell is a value, or a `Cell`."""

import io
import re
import struct
import zipfile
from html import escape
from typing import Any, NamedTuple

import xlsxwriter
import xlwt
from xlwt.ExcelFormula import Formula

_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


class Cell(NamedTuple):
    """`value` is None for a formula that was never calculated."""

    value: Any
    format: str = ""
    formula: str = ""
    bold: bool = False
    indent: int = 0


def _cells(rows):
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell != "":
                yield row, column, cell if isinstance(cell, Cell) else Cell(cell)


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def xlsx(rows, levels=(), hidden=(), merge=None):
    """`levels` has each row's level in the outline. `merge` is top, left, bottom and right."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("s")
        if merge:
            sheet.merge_range(*merge, "")
        for row, level in enumerate(levels):
            sheet.set_row(row, options={"level": level, "hidden": row in hidden})
        for row, column, (value, code, formula, bold, indent) in _cells(rows):
            style = book.add_format(
                {"num_format": code or "General", "bold": bold, "indent": indent}
            )
            if formula:
                sheet.write_formula(row, column, formula, style, "" if value is None else value)
            else:
                sheet.write(row, column, value, style)
    return file.getvalue()


def xls(rows, levels=(), hidden=(), merge=None):
    book = xlwt.Workbook()
    sheet, saved = book.add_sheet("s"), []
    if merge:
        sheet.merged_ranges.append((merge[0], merge[2], merge[1], merge[3]))
    for row, level in enumerate(levels):
        sheet.row(row).level, sheet.row(row).hidden = level, row in hidden
    for row, column, (value, code, formula, bold, indent) in _cells(rows):
        style = xlwt.easyxf(f"font: bold {bold}; align: indent {indent}", code or None)
        sheet.write(row, column, Formula(formula) if formula else value, style)
        saved += [value] * bool(formula)
    book.save(file := io.BytesIO())
    # xlwt saves an empty text with each formula.
    empty = b"\x03\0\0\0\0\0\xff\xff"

    def result(_):
        if (value := saved.pop(0)) == "#REF!":
            return b"\x02\0\x17\0\0\0\xff\xff"
        return empty if value is None else struct.pack("<d", value)

    return re.sub(empty, result, file.getvalue())


def record(kind, data=b""):
    def number(value):
        return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80, value >> 7])

    return number(kind) + number(len(data)) + data


def _wide(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")


def _xlsb_tokens(formula):
    """xlwt's tokens, with the wider rows of this format. For cells, areas, numbers and calls."""
    rest, tokens = Formula(formula).rpn()[2:], b""
    while rest:
        kind = rest[0] if rest[0] < 0x20 else rest[0] & 0x1F | 0x20
        size = {0x19: 3, 0x1E: 2, 0x1F: 8, 0x21: 2, 0x22: 3, 0x24: 4, 0x25: 8}.get(kind, 0)
        data = rest[1 : 1 + size]
        if kind in (0x24, 0x25):
            count = size // 4
            data = struct.pack(f"<{count}I{count}H", *struct.unpack(f"<{2 * count}H", data))
        tokens, rest = tokens + rest[:1] + data, rest[1 + size :]
    return tokens


def xlsb(rows, levels=(), hidden=(), merge=None):
    formats, styles, cells, last = b"", record(47, bytes(16)), b"", None
    for number, (row, column, cell) in enumerate(_cells(rows), 1):
        value, code, formula, bold, indent = cell
        if row != last:
            flags = sum(levels[row : row + 1]) | 0x10 * (row in hidden)
            cells += record(0, struct.pack("<I7xB5x", last := row, flags))
        formats += record(44, struct.pack("<H", 200 + number) + _wide(code or "General"))
        styles += record(47, struct.pack("<2xHH5xB4x", 200 + number, bold, indent))
        place = struct.pack("<II", column, number)
        if formula:
            tokens = _xlsb_tokens(formula)
            kind, result = (11, b"\x17") if value == "#REF!" else (9, struct.pack("<d", value))
            cells += record(
                kind, place + result + struct.pack("<2xI", len(tokens)) + tokens + bytes(4)
            )
        elif isinstance(value, str):
            cells += record(6, place + _wide(value))
        else:
            cells += record(5, place + struct.pack("<d", value))
    count = struct.Struct("<I").pack
    fonts = b"".join(record(43, struct.pack("<4xH19x", weight)) for weight in (400, 700))
    merges = merge and record(176, struct.pack("<4I", merge[0], merge[2], merge[1], merge[3]))
    return zipped(
        {
            "_rels/.rels": _links(officeDocument="xl/workbook.bin"),
            "xl/_rels/workbook.bin.rels": _links(worksheet="worksheets/s.bin", styles="styles.bin"),
            "xl/workbook.bin": record(156, bytes(8) + _wide("worksheet") + _wide("s"))
            + record(144)
            + record(132),
            "xl/styles.bin": record(615, count(number))
            + formats
            + fonts
            + record(617, count(number + 1))
            + styles,
            "xl/worksheets/s.bin": record(148, bytes(16))
            + record(145)
            + cells
            + record(146)
            + (record(177, count(1)) + merges + record(178) if merge else b"")
            + record(130),
        }
    )


def _links(**targets):
    links = "".join(
        f'<Relationship Id="{kind}" Type="{_LINKS}/{kind}" Target="{target}"/>'
        for kind, target in targets.items()
    )
    return f"<Relationships>{links}</Relationships>"


def ods_of(table, styles=""):
    prefixes = ("office", "table", "style", "number", "fo", "text", "calcext")
    spaces = " ".join(f'xmlns:{each}="urn:{each}"' for each in prefixes)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:automatic-styles>{styles}"
            "</office:automatic-styles><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def _ods_number(code):
    """For formats of quoted texts and zeros, with perhaps one - among those, or a comma after."""
    pattern = r'(?:"(.*?)")?(0*)(-?)(0*)(?:\.(0+))?(,?)(?:"(.*)")?'
    before, left, mark, right, places, comma, after = re.fullmatch(pattern, code).groups("")
    within = f'<number:embedded-text number:position="{len(right)}">-</number:embedded-text>'
    return (
        f'<number:text>{before}</number:text><number:number number:decimal-places="{len(places)}" '
        f'number:min-integer-digits="{len(left + right)}" '
        f'number:display-factor="{1000 if comma else 1}">{within if mark else ""}</number:number>'
        f"<number:text>{after}</number:text>"
    )


def ods(rows, levels=(), hidden=(), merge=None):
    styles, table, depth = "", "", 0
    for row, cells in enumerate(rows):
        level = sum(levels[row : row + 1])
        table += "<table:table-row-group>" * (level - depth)
        table += "</table:table-row-group>" * (depth - (depth := level))
        table += f'<table:table-row table:visibility="{"filter" if row in hidden else "visible"}">'
        for column, cell in enumerate(cells):
            value, code, formula, bold, indent = cell if isinstance(cell, Cell) else Cell(cell)
            name = f"s{row}_{column}"
            styles += (
                f'<number:number-style style:name="n{name}">{_ods_number(code)}'
                f'</number:number-style><style:style style:name="{name}" style:family="table-cell" '
                f'style:data-style-name="n{name}"><style:text-properties fo:font-weight='
                f'"{"bold" if bold else "normal"}"/><style:paragraph-properties fo:margin-left='
                f'"{0.353 * indent:.3f}cm"/></style:style>'
            )
            table += f'<table:table-cell table:style-name="{name}"'
            if merge and (row, column) == merge[:2]:
                table += f' table:number-rows-spanned="{merge[2] - row + 1}"'
                table += f' table:number-columns-spanned="{merge[3] - column + 1}"'
            if formula:
                areas = re.sub(r"[A-Z]\d+(:[A-Z]\d+)?", r"[.\g<0>]", formula).replace(":", ":.")
                table += f' table:formula="of:={escape(areas.replace(",", ";"))}"'
            if value in ("", None):
                table += "/>"
            elif isinstance(value, str):
                table += ' office:value-type="string"'
                table += ' calcext:value-type="error"' * (value == "#REF!")
                table += f"><text:p>{escape(value)}</text:p></table:table-cell>"
            else:
                table += f' office:value-type="float" office:value="{value}"/>'
        table += "</table:table-row>"
    return ods_of(table + "</table:table-row-group>" * depth, styles)


WRITERS = {".xlsx": xlsx, ".xls": xls, ".xlsb": xlsb, ".ods": ods}
