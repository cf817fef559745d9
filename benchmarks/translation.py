"""The translator with scripted models: its checks, Markdown, and long texts."""

import json
import random
import re
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable

from benchmarks import rig
from benchmarks.rig import check, sampled, scaled
from benchmarks.rig.datasets import read_lines
from chains.errors import AskServeError, UnusableOutputError
from chains.models import ModelOptions, create_model
from chains.text.languages import find_language
from chains.translation import TranslationLimits, create_translator, formats
from chains.translation.document.passage import Passage
from chains.translation.document.reader import ReadOptions
from tests.support.scripted_model import Say, ScriptedModel
from tests.support.translating import WORD, FunctionModel, prose, rewrite, saying, structure

MODELS = {
    "identity": ("en", lambda text: text),
    "rewrites every word": ("en", rewrite),
    "Chinese, no spaces": ("zh", lambda text: re.sub(r"(?<=[译⟧]) +", "", WORD.sub("翻译", text))),
    "drops markers": ("en", lambda text: rewrite(re.sub("⟦.*?⟧", "", text))),
    "adds markup": ("en", lambda text: f"# {rewrite(text)} `x` <b>|*y*\n```"),
}

SECONDS_A_TOKEN = 0.002
LARGEST = 2 * 1024 * 1024
WORDS = "river stone market winter signal garden engine letter window harbour paper cloud".split()  # noqa: SIM905
_random = random.Random(1)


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


async def checks() -> None:
    """How often do the checks refuse or trim a right translation, and catch an untranslated one?

    The model replies with the human translation, masked as the source was.
    """
    files = sorted(rig.data("translation").glob("*.jsonl"))
    pairs = sampled(pair for file in files for pair in read_lines(file))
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


async def measure(title: str, documents: dict[str, str]) -> None:
    print(f"{title}: {len(documents)} documents")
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
        must_finish = name in ("identity", "rewrites every word")
        check(
            f"{name:20} kept {len(documents) - len(damaged) - len(refused)}, "
            f"refused {len(refused)} {refused[:8]}, damaged {len(damaged)} {damaged[:8]}, "
            f"words changed {changed / max(1, words):.1%}",
            not damaged and not (must_finish and refused),
        )


async def markdown() -> None:
    """Does CommonMark keep its structure, whatever the model does to the words?"""
    folder = rig.data("commonmark")
    examples = sampled(enumerate(read_lines(folder / "examples.jsonl"), 1))
    await measure("Examples", {str(number): each["markdown"] for number, each in examples})
    spec = (folder / "spec.txt").read_text("utf-8")
    await measure("spec.txt", {"spec": spec[: scaled(len(spec))]})


def sentence() -> str:
    return " ".join(_random.choices(WORDS, k=10)).capitalize() + "."


def repeated(piece: Callable[[], str], size: int) -> str:
    return "".join(piece() for _ in range(size // (len(piece()) + 8)))


# Name: format, and a document of about the given number of characters.
SHAPES: dict[str, tuple[str, Callable[[int], str]]] = {
    "paragraphs": ("text", lambda n: repeated(lambda: f"{sentence()} {sentence()}\n\n", n)),
    "one paragraph": ("text", lambda n: repeated(lambda: f"{sentence()} ", n)),
    "Markdown": (
        "markdown",
        lambda n: repeated(lambda: f"- **{sentence()}** `x` [{sentence()}](/a)\n", n),
    ),
    "HTML": ("html", lambda n: repeated(lambda: f"<p>{sentence()} <b>{sentence()}</b></p>\n", n)),
    "subtitles": (
        "srt",
        lambda n: repeated(lambda: f"1\n00:00:01,000 --> 00:00:02,000\n{sentence()}\n\n", n),
    ),
    "locale file": (
        "json",
        lambda n: json.dumps({key: f"{sentence()} {{n}}" for key in range(n // 90)}),
    ),
}


def concurrency() -> None:
    """20,000 words, one call at a time and at the default."""
    text = "\n\n".join(" ".join(sentence() for _ in range(8)) for _ in range(scaled(250, 10)))

    def echo(body: dict) -> Say:
        return Say(body["messages"][-1]["content"].upper(), token_delay=SECONDS_A_TOKEN)

    seconds = []
    with ScriptedModel(echo) as server:
        model = create_model(ModelOptions(provider="compatible", base_url=server.url, model="m"))
        create_translator(model).invoke({"text": "Warm up.", "language": "fr"})
        for limits in (TranslationLimits(max_concurrency=1), TranslationLimits()):
            server.requests.clear()
            start = time.perf_counter()
            translator = create_translator(model, limits=limits)
            assert translator.invoke({"text": text, "language": "fr"}) == text.upper()
            seconds.append(time.perf_counter() - start)
            print(
                f"{len(text.split()):,} words, {limits.max_concurrency} at a time: "
                f"{len(server.requests)} calls, {seconds[-1]:.1f} s"
            )
    print(f"{seconds[0] / seconds[1]:.1f} times sooner")


def cost(format: str, text: str) -> float:
    start = time.process_time()
    translator = create_translator(FunctionModel(function=str.upper))
    try:
        translator.invoke({"text": text, "language": "fr", "format": format})
    except AskServeError as error:
        print(f"    {error}")
    return time.process_time() - start


def growth() -> None:
    """CPU seconds at 2 MiB. Then CPU and peak memory per character, as ratios to 256 KiB."""
    size = scaled(LARGEST, 16_000)
    for name, (format, make) in SHAPES.items():
        cost(format, make(1000))
        small, large = make(size // 8), make(size)[:LARGEST]
        seconds, peaks = [cost(format, text) for text in (small, large)], []
        for text in (small, large):
            tracemalloc.start()
            cost(format, text)
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        scale = len(large) / len(small)
        print(
            f"{name:14} {seconds[1]:5.1f} s   CPU {seconds[1] / seconds[0] / scale:.2f}   "
            f"memory {peaks[1] / peaks[0] / scale:.2f} ({peaks[1] / 2**20:.0f} MiB)",
            flush=True,
        )


if __name__ == "__main__":
    rig.run(checks, markdown, concurrency, growth)
