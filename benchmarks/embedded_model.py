"""The embedded model's speed, and its memory, which is that of a process and its children."""

import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks import rig
from benchmarks.rig import check, megabytes, options, scaled, scratch
from chains.models import ModelOptions, create_model
from chains.models.embedded import hub

MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
PROMPT_SENTENCES, REPLY_TOKENS = 24, 48
MOST_GIGABYTES = 4.5


def watched(command, on_sample=lambda size: None, **variables):
    """Runs `command`, and returns its output and the peak of its resident memory in GB."""
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, env=os.environ | variables)
        peak = 0
        while process.poll() is None:
            with suppress(psutil.Error):
                size = megabytes("VmRSS", *rig.family(process)) / 1000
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


def timed_call(name, number):
    """Prints the seconds to load, and tokens a second before and after the first one."""
    started = time.perf_counter()
    model = create_model(ModelOptions(model=name, timeout=900))
    loaded = time.perf_counter()
    stream = model.stream(story_prompt(number), max_tokens=REPLY_TOKENS)
    moments, chunks = zip(*((time.perf_counter(), chunk) for chunk in stream), strict=True)
    usage = next(chunk.usage_metadata for chunk in chunks if chunk.usage_metadata)
    figures = {
        "Start, s": loaded - started,
        "Prompt, tokens/s": usage["input_tokens"] / (moments[0] - loaded),
        "Reply, tokens/s": (usage["output_tokens"] - 1) / (moments[-1] - moments[0]),
    }
    print(json.dumps(figures))


def speed():
    """A first start, which quantises, and the median of three later ones, each in a new process."""
    download = hub.cached(options.model) or hub.download(options.model, print)
    # An empty cache for the quantised weights alone, so that the first start is a first.
    places = {"XDG_CACHE_HOME": str(scratch()), "HF_HUB_CACHE": str(download.parents[2])}

    def start(number):
        code = f"from {__spec__.name} import timed_call; timed_call({options.model!r}, {number})"
        figures, peak = watched([sys.executable, "-c", code], **places)
        return figures | {"Peak, GB": peak}

    first, *later = map(start, range(1 + scaled(3)))
    for name in first:
        median = statistics.median(each[name] for each in later)
        print(f"{name}: {median:.1f}, and {first[name]:.1f} the first time")
    check(f"at most {MOST_GIGABYTES} GB", max(each["Peak, GB"] for each in later) <= MOST_GIGABYTES)


def memory():
    """`askserve eval` on 200 of Spider's questions."""
    spider, output, count, peaks = rig.data("spider"), scratch(), scaled(200), {}
    results = output / "questions.results.jsonl"

    def note(size):
        done = results.read_bytes().count(b"\n") if results.exists() else 0
        fifth = min(5 * done // count, 4)
        peaks[fifth] = max(peaks.get(fifth, 0), size)

    command = [sys.executable, "-m", "app.cli", "eval", spider / "questions.jsonl", "--json"]
    command += ["--databases", spider / "databases", "--output", output, "--sample", str(count)]
    summary, peak = watched(command, note, ASKSERVE_MODEL=f"local:{options.model}")
    print(json.dumps(summary, indent=2))
    print("Peak in each fifth of the run, GB:", *(f"{size:.2f}" for size in peaks.values()))
    print(f"Prompt tokens not read again: {summary['cached_tokens'] / summary['input_tokens']:.1%}")
    check(f"at most {MOST_GIGABYTES} GB", peak <= MOST_GIGABYTES)


if __name__ == "__main__":
    rig.run(speed, memory, model={"default": MODEL, "help": "safetensors on the hub"})
