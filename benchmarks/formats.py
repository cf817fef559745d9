"""Round trips of every file under the folder of --data, and the cost of a Word file."""

import gc
import io
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import docx

from benchmarks import rig
from benchmarks.rig import check, megabytes, options, sampled, scaled
from benchmarks.rig.other_parsers import READINGS
from benchmarks.rig.servers import in_a_new_process
from chains.errors import AskServeError
from chains.text.decoding import decode
from chains.translation.document.passage import ReplyError
from chains.translation.formats import SUFFIXES, open_file
from tests.support.documents import in_chinese, members, reading, translated
from tests.support.formats import echo
from tests.support.formats import translated as translated_text
from tests.support.libreoffice import converted
from tests.support.office_files import repacked, run, word_file
from tests.support.translating import rewrite

DOCUMENTS = (".docx", ".docm", ".dotx", ".pptx", ".xlsx", ".xlsm", ".pdf")

WORDS = "river stone market winter signal garden engine letter window harbour paper cloud"
ENDS = {". ": 50, ", ": 43, ": ": 5, " 12%. ": 1, " www.example.com. ": 1}
FONT = '<w:rFonts w:ascii="Arial" w:hAnsi="Arial"/>{}<w:sz w:val="22"/><w:lang w:val="en-GB"/>'
CHINESE = str.maketrans("abcdefghijkl", "河石市冬信园机书窗港纸云", "mnopqrstuvwxyz ")
_random = random.Random(1)


def faults_of(file: Path) -> tuple[list[str], str, bytes]:
    """Also gives the Chinese file's suffix and content."""
    data = file.read_bytes()
    opened = open_file(file.name, data, 1800, "zh")
    echoed = translated(opened, lambda text: text)
    chinese = translated(opened, in_chinese)
    original = echoed if file.suffix == ".pdf" else data
    before = reading(original)
    swapped = reading(translated(opened, lambda text: re.sub("[a-zA-Z]+", _swapped, text)))
    checks = {
        "echo": members(echoed) == members(original),
        "text": swapped.text.lower() == before.text.lower(),
        "formatting": swapped.emphasis == before.emphasis,
        "other content": swapped.rest == before.rest == reading(chinese).rest,
    }
    return [name for name, holds in checks.items() if not holds], opened.suffix, chinese


def _swapped(word: re.Match[str]) -> str:
    return word[0].swapcase()


def open_in_libreoffice(made: dict[Path, tuple[str, bytes]]) -> None:
    shown = converted({f"{file}{suffix}": data for file, (suffix, data) in made.items()}, "pdf")
    closed = [file for file, (suffix, _) in made.items() if f"{file}{suffix}" not in shown]
    print(f"LibreOffice opens {len(shown)} of {len(made)}")
    for file in closed:
        opens = converted({file.name: file.read_bytes()}, "pdf")
        print(f"{file.name}: {'BROKEN' if opens else 'it cannot open the original either'}")


def documents() -> None:
    """Office files and PDFs, with translations that echo, swap case, and write Chinese.

    A reading of the XML that shares no code with the product compares each with the original.
    """
    folder = rig.data()
    outcomes: Counter[tuple[str, str]] = Counter()
    made = {}
    for file in sampled(sorted(each for each in folder.rglob("*") if each.suffix in DOCUMENTS)):
        try:
            faults, suffix, chinese = faults_of(file)
            made[file] = suffix, chinese
            outcome = ", ".join(f"CHANGED {fault}" for fault in faults) or "same"
        except AskServeError as error:
            outcome = f"refused: {error.code}"
        outcomes[file.suffix, outcome] += 1
        if outcome != "same":
            print(f"{file.relative_to(folder)}: {outcome}", flush=True)
    for (suffix, outcome), count in sorted(outcomes.items()):
        print(f"{suffix:6} {count:5} {outcome}", flush=True)
    check("no file is changed", not any("CHANGED" in outcome for _, outcome in outcomes))
    if options.libreoffice:
        open_in_libreoffice(made)


def outcome(path: Path, format: str) -> str:
    data = path.read_bytes()
    for reply in (echo, rewrite):
        try:
            result = translated_text(path.name, data, "fr", reply)
        except (AskServeError, ReplyError) as error:
            return f"refused: {error}"
        source = decode(data, path.name)
        try:
            expected = READINGS[format](source, reply is echo, "")
        except Exception as error:
            return f"not read by the other parser: {error}"
        if READINGS[format](result, reply is echo, source) != expected:
            return f"differs: {reply.__name__}"
    return "whole"


def texts() -> None:
    """PO, XLIFF, YAML, JSON, subtitle, HTML and Markdown files, into French twice.

    With a model that echoes, the content must be the same. With one that rewrites every word, the
    structure must be.
    """
    folder, counts = rig.data(), Counter[tuple[str, str]]()
    formats = {
        path: SUFFIXES.get(path.suffix, "")
        for path in sorted(folder.rglob("*.*"))
        if path.is_file()
    }
    for path, format in sampled(each for each in formats.items() if each[1] in READINGS):
        if (result := outcome(path, format)) != "whole":
            print(f"    {path.relative_to(folder)}: {result[:200]}")
        counts[format, result.partition(":")[0]] += 1
    for (format, result), count in sorted(counts.items()):
        print(f"{format}: {count} {result}")

    check("no file differs", not any(result == "differs" for _, result in counts))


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


def measure(data: bytes, warm_up: bytes) -> tuple[float, float, float]:
    ours(warm_up)
    # As the service does with what it has loaded.
    gc.freeze()
    before = megabytes("VmHWM")
    ours(data)
    memory = (megabytes("VmHWM") - before) * 1e6 / 1024
    times = [(ours(data), library(data)) for _ in range(5)]
    return min(each for each, _ in times), min(each for _, each in times), memory


def word() -> None:
    """Reading and writing an invented Word file, against python-docx opening and saving it.

    Every passage is replaced by Chinese, with its markers checked. Times are CPU time, the least of
    five. Memory is the growth of a new process's peak.
    """
    for page in sampled((plain, edited, tables, lists)):
        for pages in (scaled(300), scaled(1200)):
            own, other, memory = in_a_new_process(measure, document(page, pages), document(page, 1))
            check(
                f"{page.__name__:6} {pages:4} pages: {own / other:.1f} times, "
                f"{own / pages * 1000:.2f} ms and {memory / pages:.0f} KiB a page",
                own <= 3 * other,
            )


if __name__ == "__main__":
    rig.run(
        documents,
        texts,
        word,
        libreoffice={"action": "store_true", "help": "open each document too"},
    )
