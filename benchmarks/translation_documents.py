"""Round trips of Office files and PDFs that others wrote.

    python -m benchmarks.translation_documents FOLDER [--libreoffice]

Every such file under FOLDER is read and written with three scripted translations: one that echoes,
one that changes the case of every letter, and one that writes Chinese and moves every pair of
markers to the end. A reading of the XML that shares no code with the product then compares them
with the original. With `--libreoffice`, that program then opens each Chinese file.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from chains.errors import AskServeError
from chains.translation.formats import open_file
from tests.support.documents import in_chinese, members, reading, translated
from tests.support.libreoffice import converted

SUFFIXES = (".docx", ".docm", ".dotx", ".pptx", ".xlsx", ".xlsm", ".pdf")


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--libreoffice", action="store_true")
    arguments = parser.parse_args()
    outcomes: Counter[tuple[str, str]] = Counter()
    made = {}
    for file in sorted(each for each in arguments.folder.rglob("*") if each.suffix in SUFFIXES):
        try:
            faults, suffix, chinese = faults_of(file)
            made[file] = suffix, chinese
            outcome = ", ".join(f"CHANGED {fault}" for fault in faults) or "same"
        except AskServeError as error:
            outcome = f"refused: {error.code}"
        outcomes[file.suffix, outcome] += 1
        if outcome != "same":
            print(f"{file.relative_to(arguments.folder)}: {outcome}", flush=True)
    for (suffix, outcome), count in sorted(outcomes.items()):
        print(f"{suffix:6} {count:5} {outcome}", flush=True)
    if arguments.libreoffice:
        open_in_libreoffice(made)


if __name__ == "__main__":
    main()
