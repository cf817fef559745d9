"""The embedded model beside the same weights as 32-bit floats, and its memory over many questions.

    python -m benchmarks.embedded_model speed [--model HUB_ID]
    python -m benchmarks.embedded_model memory SPIDER_FOLDER [--questions 200] [--output FOLDER]

SPIDER_FOLDER holds questions.jsonl and databases/. Memory is that of a process and its children.
The 32-bit baseline needs 10 GB. On 2 cores, each command takes from 10 to 40 minutes.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.load_rig import forget_own_settings

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PROMPT_SENTENCES, REPLY_TOKENS = 24, 48
MAX_PEAK = 4.5e9


def watched(command, on_sample=lambda size: None, **variables):
    """Runs `command`, and returns its output and the peak of its resident memory."""
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, env=os.environ | variables)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                size = sum(each.memory_info().rss for each in family)
                peak = max(peak, size)
                on_sample(size)
            time.sleep(0.25)
        if process.returncode:
            sys.exit(f"{command} ended with status {process.returncode}.")
        output.seek(0)
        return json.loads(output.read()), peak


def story_prompt(number):
    facts = (f"Crate {number}-{i} holds {i * 7} apples for the market." for i in range(99))
    return " ".join([*facts][:PROMPT_SENTENCES]) + " Write a long story about these crates."


def timed_call(pieces, usage):
    """Tokens a second of the prompt, up to the first piece, and of the reply, from there on."""
    started = time.perf_counter()
    moments = [time.perf_counter() for _ in pieces()]
    read, written = usage()
    return {
        "prompt": read / (moments[0] - started),
        "reply": (written - 1) / (moments[-1] - moments[0]),
    }


def as_32_bit_floats(name, number):
    os.environ["RUST_LOG"] = "error"
    import mistralrs

    from chains.models.embedded import hub

    started = time.perf_counter()
    which = mistralrs.Which.Plain(model_id=str(hub.cached(name)))
    runner = mistralrs.Runner(which, token_source="none", prefix_cache_n=4)
    load, chunks = time.perf_counter() - started, []

    def pieces():
        request = mistralrs.ChatCompletionRequest(
            model="default",
            messages=[{"role": "user", "content": story_prompt(number)}],
            stream=True,
            temperature=0.0,
            max_tokens=REPLY_TOKENS,
        )
        for chunk in runner.send_chat_completion_request(request):
            chunks.append(chunk)
            yield

    def usage():
        return chunks[-1].usage.prompt_tokens, chunks[-1].usage.completion_tokens

    return {"load": load, **timed_call(pieces, usage)}


def as_served(name, number):
    from chains.models import ModelOptions, create_model

    started = time.perf_counter()
    model = create_model(ModelOptions(model=name, timeout=900))
    load, chunks = time.perf_counter() - started, []

    def pieces():
        for chunk in model.stream(story_prompt(number), max_tokens=REPLY_TOKENS):
            chunks.append(chunk)
            yield

    def usage():
        counts = next(chunk.usage_metadata for chunk in chunks if chunk.usage_metadata)
        return counts["input_tokens"], counts["output_tokens"]

    return {"load": load, **timed_call(pieces, usage)}


SIDES = {"baseline": as_32_bit_floats, "askserve": as_served}


def speed(arguments):
    from chains.models.embedded import hub

    hub.cached(arguments.model) or hub.download(arguments.model, print)
    runs = {side: [] for side in SIDES}
    with tempfile.TemporaryDirectory() as cache:
        # An empty cache for the quantised weights alone, so that the first start is a first.
        places = {
            "XDG_CACHE_HOME": cache,
            "HF_HUB_CACHE": str(hub.cached(arguments.model).parents[2]),
        }

        def run(side, number):
            command = [sys.executable, "-m", __spec__.name, "one", side, str(number)]
            figures, peak = watched([*command, "--model", arguments.model], **places)
            print(side, {name: round(value, 1) for name, value in figures.items()}, file=sys.stderr)
            return figures | {"peak": peak}

        first = run("askserve", 0)
        for number in range(1, arguments.rounds + 1):
            for side in SIDES:
                runs[side].append(run(side, number))

    def median(side, name):
        return statistics.median(each[name] for each in runs[side])

    print(f"First start, with quantising: {first['load']:.0f} s, peak {first['peak'] / 1e9:.1f} GB")
    missed = False
    for name, label, unit, is_met in [
        ("reply", "Reply, tokens/s (target: 4 times)", 1, lambda ours, base: ours >= 4 * base),
        ("prompt", "Prompt, tokens/s (2.5 times)", 1, lambda ours, base: ours >= 2.5 * base),
        ("load", "Later start, s (a fifth)", 1, lambda ours, base: ours <= base / 5),
        ("peak", "Peak, GB (4.5)", 1e9, lambda ours, _: ours <= MAX_PEAK),
    ]:
        ours, base = median("askserve", name), median("baseline", name)
        verdict = "met" if is_met(ours, base) else "MISSED"
        missed |= verdict != "met"
        print(f"{label}: {ours / unit:.1f} against {base / unit:.1f}, {ours / base:.2f}, {verdict}")
    return missed


def memory(arguments):
    with tempfile.TemporaryDirectory() as scratch:
        output = arguments.output or Path(scratch)
        results = output / "questions.results.jsonl"
        results.unlink(missing_ok=True)
        peaks = {}

        def note(size):
            done = results.read_bytes().count(b"\n") if results.exists() else 0
            fifth = min(5 * done // arguments.questions, 4)
            peaks[fifth] = max(peaks.get(fifth, 0), size)

        command = [sys.executable, "-m", "app.cli", "eval", arguments.spider / "questions.jsonl"]
        command += ["--databases", arguments.spider / "databases", "--output", output, "--json"]
        command += ["--sample", str(arguments.questions)]
        summary, peak = watched(command, note, ASKSERVE_MODEL=f"local:{arguments.model}")
    print(json.dumps(summary, indent=2))
    print("Peak in each fifth of the run, GB:", *(f"{size / 1e9:.2f}" for size in peaks.values()))
    print(f"Prompt tokens not read again: {summary['cached_tokens'] / summary['input_tokens']:.1%}")
    return peak > MAX_PEAK


def one(arguments):
    print(json.dumps(SIDES[arguments.side](arguments.model, arguments.number)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (speed, memory, one)}
    for command, own in parsers.items():
        own.set_defaults(command=command)
        own.add_argument("--model", default=MODEL)
    parsers[speed].add_argument("--rounds", type=int, default=3)
    parsers[memory].add_argument("spider", type=Path)
    parsers[memory].add_argument("--questions", type=int, default=200)
    parsers[memory].add_argument("--output", type=Path)
    parsers[one].add_argument("side", choices=SIDES)
    parsers[one].add_argument("number", type=int)
    arguments = parser.parse_args()
    forget_own_settings()
    sys.exit(int(bool(arguments.command(arguments))))


if __name__ == "__main__":
    main()
