"""What reading and writing a Word file costs, against python-docx opening and saving it.

    python -m benchmarks.translation_word_speed

Every passage is replaced by Chinese, with its markers checked. Times are CPU time, the least of
five. Memory is the growth of a new process's peak, as Linux reports it.
"""

import gc
import io
import random
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import docx

from chains.translation.formats import open_file
from tests.support.office_files import repacked, run, word_file

WORDS = "river stone market winter signal garden engine letter window harbour paper cloud"
ENDS = {". ": 50, ", ": 43, ": ": 5, " 12%. ": 1, " www.example.com. ": 1}
FONT = '<w:rFonts w:ascii="Arial" w:hAnsi="Arial"/>{}<w:sz w:val="22"/><w:lang w:val="en-GB"/>'
CHINESE = str.maketrans("abcdefghijkl", "河石市冬信园机书窗港纸云", "mnopqrstuvwxyz ")
_random = random.Random(1)


def words(count: int) -> str:
    return " ".join(_random.choices(WORDS.split(), k=count))


def clause() -> str:
    return words(10) + _random.choices([*ENDS], [*ENDS.values()])[0]


def paragraph(runs: str) -> str:
    return f'<w:p><w:pPr><w:spacing w:after="120"/><w:jc w:val="both"/></w:pPr>{runs}</w:p>'


def typed(text: str, bold: bool = False) -> str:
    """A run as Word saves it."""
    session = f'<w:r w:rsidR="{_random.getrandbits(24):08X}">'
    return run(text, FONT.format("<w:b/>" * bold)).replace("<w:r>", session)


def plain() -> str:
    """A page of 480 words, with one run to a paragraph."""
    return "".join(paragraph(run("".join(clause() for _ in range(8)))) for _ in range(6))


def edited() -> str:
    """The same, with eight runs to a paragraph, one of them bold."""
    return "".join(paragraph("".join(typed(clause(), n == 3) for n in range(8))) for _ in range(6))


def lists() -> str:
    """A page of 20 short items, each with two bold words, and no other properties."""
    items = (run(clause()) + run(words(2), "<w:b/>") + run(f" {words(8)}.") for _ in range(20))
    return "".join(f"<w:p>{runs}</w:p>" for runs in items)


def tables() -> str:
    """A page of 25 rows, each with three cells of words and a number."""
    cell = '<w:tc><w:tcPr><w:tcW w:w="2160" w:type="dxa"/></w:tcPr>{}</w:tc>'
    rows = ([words(2), words(3), words(3), f"{_random.random():.2f}"] for _ in range(25))
    cells = ("".join(cell.format(paragraph(typed(text))) for text in row) for row in rows)
    return f"<w:tbl><w:tr>{'</w:tr><w:tr>'.join(cells)}</w:tr></w:tbl><w:p/>"


def document(page: Callable[[], str], pages: int) -> bytes:
    body = "".join(["<w:body>", *(page() for _ in range(pages))]).encode()
    return repacked(word_file(), {"word/document.xml": lambda xml: xml.replace(b"<w:body>", body)})


def library(data: bytes) -> float:
    start = time.process_time()
    docx.Document(io.BytesIO(data)).save(io.BytesIO())
    return time.process_time() - start


def ours(data: bytes) -> float:
    start = time.process_time()
    opened = open_file("a.docx", data, 1800, "zh")
    reading = time.process_time() - start
    replies = [p if isinstance(p, str) else p.source.translate(CHINESE) for p in opened.parts]
    start = time.process_time()
    pairs = zip(opened.parts, replies, strict=True)
    opened.write([p if isinstance(p, str) else p.write(reply) for p, reply in pairs])
    return reading + time.process_time() - start


def peak_kib() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(data: bytes, warm_up: bytes) -> tuple[float, float, int]:
    ours(warm_up)
    # As the service does with what it has loaded.
    gc.freeze()
    before = peak_kib()
    ours(data)
    memory = peak_kib() - before
    times = [(ours(data), library(data)) for _ in range(5)]
    return min(each for each, _ in times), min(each for _, each in times), memory


def main() -> None:
    print("Shape   Pages  Ours, s  python-docx, s  Ratio  ms a page  KiB a page")
    for page in (plain, edited, tables, lists):
        for pages in (300, 1200):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                files = document(page, pages), document(page, 1)
                own, other, memory = pool.submit(measure, *files).result()
            print(
                f"{page.__name__:6} {pages:6} {own:8.3f} {other:15.3f} {own / other:6.1f} "
                f"{own / pages * 1000:10.2f} {memory / pages:11.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
