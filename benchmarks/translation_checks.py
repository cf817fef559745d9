"""How often do the checks refuse or trim a correct translation, and catch an untranslated one?

    python -m benchmarks.translation_checks PAIRS.jsonl

Each line has `en` and `zh`: a sentence and its human translation. The model replies with the
human translation, its placeholders and addresses masked as the source's were.
"""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

from chains.errors import UnusableOutputError
from chains.text.languages import find_language
from chains.translation import create_translator, formats
from chains.translation.document.passage import Passage
from chains.translation.document.reader import ReadOptions
from tests.support.translating import saying


async def outcome(source: str, reply: str, language: str, *, stream: bool) -> str:
    masked = reply
    for part in formats.read(source, "text", ReadOptions(10_000, find_language(language))):
        for marker, atom in part.slots.items() if isinstance(part, Passage) else ():
            masked = masked.replace(atom.raw, marker, 1)
    model = saying(masked)
    translator, fields = create_translator(model), {"text": source, "language": language}
    try:
        if stream:
            result = "".join([piece async for piece in translator.astream(fields)])
        else:
            result = await translator.ainvoke(fields)
    except UnusableOutputError:
        return "refused"
    if result.strip() != reply.strip():
        return "altered"
    return "accepted" if len(model.calls) < 2 else "accepted after a retry"


async def main(pairs: list[dict[str, str]]) -> None:
    for origin, target in (("en", "zh"), ("zh", "en")):
        trials = {
            "human translation, invoke": (origin, target, False),
            "human translation, stream": (origin, target, True),
            "already in the target language": (target, target, False),
            "source sent back untranslated": (origin, origin, False),
        }
        for title, (sent, replied, stream) in trials.items():
            counts: Counter[str] = Counter()
            for pair in pairs:
                result = await outcome(pair[sent], pair[replied], target, stream=stream)
                counts[result] += 1
                if result != "accepted" and replied == target and not stream:
                    print(f"    {result}: {pair[sent]} -> {pair[replied]}")
            print(f"{origin} to {target}, {title}: {dict(counts)}")
    for target in ("fr", "de", "es"):
        results = [await outcome(pair["en"], pair["en"], target, stream=False) for pair in pairs]
        print(f"en to {target}, source sent back untranslated: {dict(Counter(results))}")


if __name__ == "__main__":
    with Path(sys.argv[1]).open(encoding="utf-8") as lines:
        asyncio.run(main([json.loads(line) for line in lines]))
