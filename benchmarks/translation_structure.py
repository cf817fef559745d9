"""Does Markdown keep its structure, whatever the model does to the words?

    python -m benchmarks.translation_structure COMMONMARK_FOLDER [MORE.md ...]

The folder holds the CommonMark specification as spec.txt, and its examples as examples.jsonl
with a `markdown` field.
"""

import asyncio
import json
import re
import sys
from pathlib import Path

from chains.errors import UnusableOutputError
from chains.translation import create_translator
from tests.support.translating import WORD, FunctionModel, prose, rewrite, structure

MODELS = {
    "identity": ("en", lambda text: text),
    "rewrites every word": ("en", rewrite),
    "Chinese, no spaces": ("zh", lambda text: re.sub(r"(?<=[译⟧]) +", "", WORD.sub("翻译", text))),
    "drops markers": ("en", lambda text: rewrite(re.sub("⟦.*?⟧", "", text))),
    "adds markup": ("en", lambda text: f"# {rewrite(text)} `x` <b>|*y*\n```"),
}


async def measure(title: str, documents: dict[str, str]) -> bool:
    print(f"{title}: {len(documents)} documents")
    sound = True
    for name, (language, function) in MODELS.items():
        translator = create_translator(FunctionModel(function=function))
        damaged, refused, words, changed = [], [], 0, 0
        for key, text in documents.items():
            try:
                fields = {"text": text, "language": language, "format": "markdown"}
                result = await translator.ainvoke(fields)
            except UnusableOutputError:
                refused.append(key)
                continue
            kept = result == text if name == "identity" else structure(result) == structure(text)
            if not kept:
                damaged.append(key)
            found = WORD.findall(prose(result))
            words += len(found)
            changed += sum("ë" in word or "译" in word for word in found)
        print(
            f"  {name:20} kept {len(documents) - len(damaged) - len(refused)}, "
            f"refused {len(refused)} {refused[:8]}, damaged {len(damaged)} {damaged[:8]}, "
            f"words changed {changed / max(1, words):.1%}"
        )
        must_finish = name in ("identity", "rewrites every word")
        sound = sound and not damaged and not (must_finish and refused)
    return sound


async def main(folder: Path, *others: Path) -> bool:
    lines = (folder / "examples.jsonl").read_text("utf-8").split("\n")
    examples = {str(n): json.loads(line)["markdown"] for n, line in enumerate(lines, 1) if line}
    sets = {"Examples": examples, "spec.txt": {"spec": (folder / "spec.txt").read_text("utf-8")}}
    if others:
        sets["Other files"] = {str(path): path.read_bytes().decode() for path in others}
    return all([await measure(title, documents) for title, documents in sets.items()])


if __name__ == "__main__":
    sys.exit(not asyncio.run(main(*map(Path, sys.argv[1:]))))
