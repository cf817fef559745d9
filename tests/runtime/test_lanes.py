import asyncio
import threading

import pytest
from langchain_core.tools import BaseTool, tool

from chains.assistant import create_tool_runner, create_tools
from chains.caller import Caller, acting_as, current_caller
from chains.errors import OverloadedError
from chains.runtime import lanes
from chains.runtime.lanes import LONG_TEXT, Lane, compute
from chains.translation import create_translator, formats
from tests.support.translating import FunctionModel
from tests.support.waiting import eventually


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()


async def start(name, work):
    with acting_as(Caller(name=name)):
        task = asyncio.ensure_future(work)
    await asyncio.sleep(0)
    return task


async def test_callers_take_turns(release):
    lane, order = Lane(threads=1, each=1), []
    tasks = [await start("a", lane.run(release.wait))]
    for name in "aaabbc":
        tasks.append(await start(name, lane.run(lambda: order.append(current_caller().name))))
    release.set()
    await asyncio.gather(*tasks)
    assert "".join(order) == "bcabaa"


async def test_one_caller_cannot_fill_a_lane_or_its_queue(release):
    lane = Lane(threads=2, each=1, max_waiting=2)
    held = [await start("a", lane.run(release.wait)) for _ in range(3)]
    with pytest.raises(OverloadedError):
        await (await start("a", lane.run(int)))
    assert await asyncio.wait_for(await start("b", lane.run(int)), 30) == 0
    release.set()
    await asyncio.gather(*held)


async def test_abandoned_work_keeps_its_place_while_it_runs_and_is_dropped_if_it_waits(release):
    lane, ran = Lane(threads=2, each=1), []

    def first():
        ran.append("began")
        release.wait()
        ran.append("ended")

    running = await start("a", lane.run(first))
    waiting = await start("a", lane.run(lambda: ran.append("dropped")))
    await eventually(lambda: ran)
    running.cancel(), waiting.cancel()
    await asyncio.wait([running, waiting])
    last = await start("a", lane.run(lambda: ran.append("last")))
    await (await start("b", lane.run(release.set)))
    await last
    assert ran == ["began", "ended", "last"]


@pytest.mark.parametrize(("raised", "seen"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
async def test_an_error_reaches_the_caller_and_frees_the_place(raised, seen):
    def fail():
        raise raised

    lane = Lane(threads=1, each=1)
    with pytest.raises(seen):
        await lane.run(fail)
    assert await lane.run(int) == 0


async def test_short_work_does_not_wait_for_long_work(release):
    long = [await start(n, compute(release.wait, characters=LONG_TEXT + 1)) for n in "aaabbbccc"]
    translator = create_translator(FunctionModel())
    request = {"text": "Some *words*.", "language": "en", "format": "markdown"}
    assert await asyncio.wait_for(await start("a", translator.ainvoke(request)), 30)
    assert await asyncio.wait_for(asyncio.to_thread(int), 30) == 0
    release.set()
    await asyncio.gather(*long)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("markdown", "Some *words*.\n\n" * 3000),
        ("markdown", "Some words\n" * 3000),
        ("html", "<p>Some words</p>" * 3000),
        ("text", "Some {words}. " * 3000),
        ("json", "[" + '"Some words", ' * 3000 + "1]"),
        ("srt", "1\n00:00:01,000 --> 00:00:02,000\nSome words\n\n" * 3000),
    ],
    ids=lambda value: value[:12],
)
async def test_a_document_is_not_read_on_once_its_caller_leaves(monkeypatch, release, format, text):
    real, parts, begun = formats.read, [], threading.Event()

    def read(*arguments, **options):
        begun.set()
        release.wait()
        for part in real(*arguments, **options):
            parts.append(part)
            yield part

    monkeypatch.setattr(formats, "read", read)
    request = {"text": text, "language": "en", "format": format}
    task = await start("a", create_translator(FunctionModel()).ainvoke(request))
    await eventually(begun.is_set)
    task.cancel()
    await asyncio.wait([task])
    release.set()
    await (await start("a", compute(int, characters=LONG_TEXT + 1)))
    # A cue's times come before anything is parsed.
    assert len(parts) == (format == "srt")


async def test_synchronous_tools_leave_threads_for_other_callers_and_for_the_service(release):
    @tool
    def decorated() -> bool:
        """Waits."""
        return release.wait()

    class Subclassed(BaseTool):
        name: str = "subclassed"
        description: str = "Waits."

        def _run(self) -> bool:
            return release.wait()

    runners = [create_tool_runner(each) for each in (decorated, Subclassed())] * 40
    calls = [await start("a", runner.call({}, {})) for runner in runners]
    assert await asyncio.wait_for(asyncio.to_thread(int), 10) == 0
    assert await asyncio.wait_for(await start("b", lanes.blocking.run(int)), 10) == 0
    release.set()
    assert all(await asyncio.gather(*calls))


async def test_counting_a_long_text_waits_with_the_long_work(release):
    counter = create_tool_runner(next(t for t in create_tools() if t.name == "count_text"))
    held = await start("a", compute(release.wait, characters=LONG_TEXT + 1))
    long = await start("a", counter.call({"text": "a " * LONG_TEXT}, {}))
    assert (await (await start("a", counter.call({"text": "a b"}, {}))))["words"] == 2
    assert not long.done()
    release.set()
    assert (await long)["words"] == LONG_TEXT and await held
