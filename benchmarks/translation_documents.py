"""Round trips of Office files and PDFs that others wrote.

    python -m benchmarks.translation_documents FOLDER [--keep FOLDER]

Every such file under FOLDER is read and written with three scripted translations: one that echoes,
one that changes the case of every letter, and one that writes Chinese and moves every pair of
markers to the end. A reading of the XML that shares no code with the product then compares them
with the original. `--keep` saves the Chinese ones, to be opened in an office suite.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from chains.errors import AskServeError
from chains.translation.formats.files import open_file
from tests.support.documents import in_chinese, members, reading, translated

SUFFIXES = (".docx", ".docm", ".dotx", ".pptx", ".xlsx", ".xlsm", ".pdf")


def faults_of(file: Path, keep: Path | None) -> list[str]:
    data = file.read_bytes()
    opened = open_file(file.name, data, 1800, "zh")
    echoed = translated(opened, lambda text: text)
    chinese = translated(opened, in_chinese)
    if keep:
        (keep / f"{file.name}{opened.suffix}").write_bytes(chinese)
    original = echoed if file.suffix == ".pdf" else data
    before = reading(original)
    swapped = reading(translated(opened, lambda text: re.sub("[a-zA-Z]+", _swapped, text)))
    checks = {
        "echo": members(echoed) == members(original),
        "text": swapped.text.lower() == before.text.lower(),
        "formatting": swapped.emphasis == before.emphasis,
        "other content": swapped.rest == before.rest == reading(chinese).rest,
    }
    return [name for name, holds in checks.items() if not holds]


def _swapped(word: re.Match[str]) -> str:
    return word[0].swapcase()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    outcomes: Counter[tuple[str, str]] = Counter()
    for file in sorted(arguments.folder.rglob("*")):
        if file.suffix in SUFFIXES:
            try:
                outcome = (
                    ", ".join(f"CHANGED {f}" for f in faults_of(file, arguments.keep)) or "same"
                )
            except AskServeError as error:
                outcome = f"refused: {error.code}"
            outcomes[file.suffix, outcome] += 1
            if outcome != "same":
                print(f"{file.relative_to(arguments.folder)}: {outcome}", flush=True)
    for (suffix, outcome), count in sorted(outcomes.items()):
        print(f"{suffix:6} {count:5} {outcome}")


if __name__ == "__main__":
    main()
