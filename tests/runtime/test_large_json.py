import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chains.assistant.tool_runner import as_json, compact
from chains.runtime import large_json
from chains.runtime.large_json import Sealed, encode

VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=200),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=40,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(VALUES)
def test_slices_change_nothing(value):
    whole = asyncio.run(as_json(value))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(large_json, "SLICE", 2)
        assert asyncio.run(encode(value, compact)) == compact(value)
        assert asyncio.run(as_json(value)) == whole


async def test_the_event_loop_turns_between_small_slices():
    rows = [[7] * 1600] * 200
    written = [0]

    def dumps(value):
        written[-1] += len(text := compact(value))
        return text

    task = asyncio.create_task(encode({"steps": [{"rows": Sealed(rows)}]}, dumps))
    while not task.done():
        written.append(0)
        await asyncio.sleep(0)
    assert task.result() == compact({"steps": [{"rows": rows}]})
    assert max(written) < 3 * large_json.SLICE
