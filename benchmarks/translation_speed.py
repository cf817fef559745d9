"""Long documents: the gain from concurrent calls, and how cost grows with size.

python -m benchmarks.translation_speed [concurrency | growth]
"""

import json
import random
import sys
import time
import tracemalloc
from collections.abc import Callable

from chains.errors import AskServeError
from chains.models import ModelOptions, create_model
from chains.translation import TranslationLimits, create_translator
from tests.support.scripted_model import Say, ScriptedModel
from tests.support.translating import FunctionModel

SECONDS_A_TOKEN = 0.002
LARGEST = 2 * 1024 * 1024
WORDS = "river stone market winter signal garden engine letter window harbour paper cloud".split()  # noqa: SIM905
_random = random.Random(1)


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
    text = "\n\n".join(" ".join(sentence() for _ in range(8)) for _ in range(250))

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
    print("At 2 MiB: CPU seconds; then CPU and peak memory per character, as ratios to 256 KiB")
    for name, (format, make) in SHAPES.items():
        cost(format, make(1000))
        small, large = make(LARGEST // 8), make(LARGEST)[:LARGEST]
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
    for part in (concurrency, growth):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
