"""Whole Word, PowerPoint, Excel and PDF files for tests, made by other people's libraries."""

import io
import zipfile

import docx
import pptx
import xlsxwriter
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from tests.support.documents import members

_NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" '
    'xmlns:v="urn:schemas-microsoft-com:vml"'
)
_BY_ANN = 'w:author="Ann" w:date="2024-01-01T00:00:00Z"'


def run(text, properties=""):
    properties = properties and f"<w:rPr>{properties}</w:rPr>"
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def field(code, shown):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{step}"/></w:r>' for step in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{run(shown)}{end}"


INSERTION = f'<w:ins w:id="91" {_BY_ANN}>{run("thirty")}</w:ins>'
DELETION = f'<w:del w:id="90" {_BY_ANN}><w:r><w:delText>ten</w:delText></w:r></w:del>'
DATE = field(r' DATE \@ "MMMM yyyy" ', "March 2024")


def saved(document):
    written = io.BytesIO()
    document.save(written)
    return written.getvalue()


def repacked(data, changes, method=zipfile.ZIP_DEFLATED):
    """`changes` gives a member its new content, or a function of the old."""
    written, old = io.BytesIO(), members(data)
    with zipfile.ZipFile(written, "w", method) as archive:
        for name, content in (old | changes).items():
            archive.writestr(name, content(old[name]) if callable(content) else content)
    return written.getvalue()


def picture():
    written = io.BytesIO()
    Image.new("RGB", (60, 40), "teal").save(written, "PNG")
    return io.BytesIO(written.getvalue())


def add_paragraph(document, xml):
    document.element.body.sectPr.addprevious(parse_xml(f"<w:p {_NAMESPACES}>{xml}</w:p>"))


def word_file(*paragraphs):
    """Each paragraph is the XML of its runs."""
    document = docx.Document()
    for xml in paragraphs:
        add_paragraph(document, xml)
    return saved(document)


def report():
    document = docx.Document()
    document.add_heading("Annual report")
    link = document.part.relate_to("https://example.com/", RELATIONSHIP_TYPE.HYPERLINK, True)
    add_paragraph(
        document,
        f'{run("Read the ")}{run("new", "<w:b/>")}{run(" price li")}<w:proofErr w:type="spellEnd"/>'
        f'{run("st on ", "<w:noProof/>")}<w:hyperlink r:id="{link}">{run("our site")}</w:hyperlink>'
        f"{run(' today', '<w:i/>')}{run('.')}",
    )
    add_paragraph(document, f"{run('Printed in ')}{DATE}{run(' for you.')}")
    add_paragraph(document, f"{run('Pay within ')}{DELETION}{INSERTION}{run(' days.')}")
    notes = [_note(document, "footnote", "Before tax."), _note(document, "endnote", "Our data.")]
    add_paragraph(document, f"{run('Sales rose')}{notes[0]}{run(' in spring.')}{notes[1]}")
    box = f"<v:textbox><w:txbxContent><w:p>{run('Key facts')}</w:p></w:txbxContent></v:textbox>"
    shape = f'<v:rect style="width:120pt;height:30pt">{box}</v:rect>'
    add_paragraph(document, f"<w:r><w:pict>{shape}</w:pict></w:r>")
    table = document.add_table(2, 2, "Table Grid")
    for cell, text in zip(table._cells, ["Product", "Price", "Green tea", "12.50"], strict=True):
        cell.text = text
    document.add_picture(picture())
    document.add_comment(document.add_paragraph("Thank you.").runs, "Is this enough?", "Ann")
    document.sections[0].header.paragraphs[0].text = "Private copy"
    document.sections[0].footer.paragraphs[0].text = "Tea company"
    return saved(document)


def _note(document, kind, text):
    """Adds the part, and gives the run that refers to it."""
    body = f"<w:p><w:r><w:{kind}Ref/></w:r>{run(text)}</w:p>"
    xml = f'<w:{kind}s {_NAMESPACES}><w:{kind} w:id="2">{body}</w:{kind}></w:{kind}s>'
    content_type = f"application/vnd.openxmlformats-officedocument.wordprocessingml.{kind}s+xml"
    part = Part(PackURI(f"/word/{kind}s.xml"), content_type, xml.encode(), document.part.package)
    document.part.relate_to(part, getattr(RELATIONSHIP_TYPE, f"{kind.upper()}S"))
    raised = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
    return f'<w:r>{raised}<w:{kind}Reference w:id="2"/></w:r>'


def deck():
    slides = pptx.Presentation()
    first = slides.slides.add_slide(slides.slide_layouts[1])
    first.shapes.title.text = "Our plan"
    paragraph = first.placeholders[1].text_frame.paragraphs[0]
    for text in ("Open ", "two", " sho", "ps near ", "the river", "."):
        added = paragraph.add_run()
        added.text = text
        added.font.bold = text == "two" or None
        if text == "the river":
            added.hyperlink.address = "https://example.com/"
    first.notes_slide.notes_text_frame.text = "Speak slowly."
    shapes = slides.slides.add_slide(slides.slide_layouts[6]).shapes
    table = shapes.add_table(2, 2, Inches(1), Inches(0.5), Inches(4), Inches(1)).table
    for cell, text in zip(table.iter_cells(), ["City", "Shops", "Old town", "2"], strict=True):
        cell.text = text
    inner = shapes.add_group_shape().shapes.add_group_shape().shapes
    inner.add_textbox(Inches(1), Inches(2), Inches(3), Inches(1)).text = "Next steps"
    shapes.add_picture(picture(), Inches(7), Inches(0.5))
    numbers = CategoryChartData()
    numbers.categories = ["North", "South"]
    numbers.add_series("Sales", [3, 5])
    shapes.add_chart(XL_CHART_TYPE.PIE, Inches(1), Inches(3), Inches(5), Inches(4), numbers)
    return saved(slides)


def workbook_of(fill, **options):
    """`fill` takes the book and its first sheet."""
    written = io.BytesIO()
    with xlsxwriter.Workbook(written, options) as book:
        fill(book, book.add_worksheet("Orders"))
    return written.getvalue()


def workbook():
    def fill(book, sheet):
        rows = [["Green tea", 12.5, "Paid"], ["Black tea", 7, "Late"], ["Green tea", 3, "Paid"]]
        columns = [{"header": name} for name in ("Product", "Price", "Status")]
        sheet.add_table("A1:C4", {"data": rows, "columns": columns})
        sheet.write_formula("B6", "=SUM(B2:B4)", None, 22.5)
        sheet.write_formula("C6", '=COUNTIF(C2:C4,"Paid")', None, 2)
        sheet.write_rich_string("A8", "Prices ", book.add_format({"bold": True}), "include", " tax")
        chart = book.add_chart({"type": "column"})
        chart.add_series({"categories": "=Orders!$A$2:$A$4", "values": "=Orders!$B$2:$B$4"})
        sheet.insert_chart("A10", chart)
        book.add_worksheet("Notes").write("B2", "Thank you.")

    return workbook_of(fill)


def line(x, y, text, size=10):
    """Drawn at `y` points from the top of a page."""
    return f"BT /F1 {size} Tf {x} {800 - y} Td ({text}) Tj ET\n"


SCANNED = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q\n"


def pdf(*pages, trailer=""):
    """Each page is what is drawn on it, in that order."""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in pages:
        objects += [
            "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F1 3 0 R>>>>"
            f"/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(page)}>>\nstream\n{page}\nendstream",
        ]
    text, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"trailer\n<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
    return f"{text}xref\n0 {size}\n{table}{end}".encode("latin-1")


def article():
    """Two columns that are drawn across, and a sentence that runs on to the next page."""
    left = ["The harbour opened in spring and", "ships came from every northern"]
    right = ["town to trade their winter goods.", "Prices fell quickly because the sup-"]
    columns = "".join(
        line(50, y, one) + line(320, y, other)
        for y, one, other in zip((130, 142), left, right, strict=True)
    )
    bodies = [line(50, 90, "Harbour news", 20) + columns, line(50, 90, "ply was large.")]
    return pdf(
        *(
            line(50, 30, "Town paper") + body + line(300, 770, number)
            for number, body in enumerate(bodies, 1)
        )
    )


WHOLE_FILES = {"report.docx": report, "deck.pptx": deck, "book.xlsx": workbook, "news.pdf": article}
