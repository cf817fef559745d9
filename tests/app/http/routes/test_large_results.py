"""A large result takes another way out than a small one, and must arrive the same."""

import json

import jsonpatch
import pytest
from mcp import Client

from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service

pytestmark = pytest.mark.slow

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) "
TEXT = '中"\\\u2028'
WIDE = {"sql": COUNTING + f"SELECT '{TEXT}', {', '.join(['i'] * 40)} FROM n"}
ROWS = [[TEXT, *[number] * 40] for number in range(1, 1001)]
SMALL = {"sql": "SELECT 1"}


@pytest.mark.parametrize("route", ["/sql", "/tools/sql_execute"])
def test_invoke_and_batch_keep_their_shape(service, route):
    small, large = (service.post(f"{route}/invoke", each).json() for each in (SMALL, WIDE))
    assert large["output"]["rows"] == ROWS
    assert all(large[part].keys() == small[part].keys() for part in small) and len(large) == 2
    batch = service.http.post(f"{route}/batch", json={"inputs": [WIDE, SMALL, WIDE]}).json()
    assert batch["output"] == [large["output"], small["output"], large["output"]]
    assert len(set(batch["metadata"]["run_ids"]) - {None, "None"}) == 3


def test_every_kind_of_stream_carries_the_rows(service, scripted):
    def data(endpoint):
        scripted.say(run_sql(WIDE["sql"]), Say("Here they are."))
        events = service.events(f"/sql-agent/{endpoint}", {"question": "All?"})
        return [each for name, each in events if name == "data"]

    assert [chunk["rows"] for chunk in data("stream") if "rows" in chunk] == [ROWS]
    assert data("stream_events")[-1]["data"]["output"]["rows"] == ROWS
    log = jsonpatch.apply_patch(None, [op for each in data("stream_log") for op in each["ops"]])
    assert (log["final_output"]["rows"], log["final_output"]["answer"]) == (ROWS, "Here they are.")
    assert [chunk["rows"] for chunk in log["streamed_output"] if "rows" in chunk] == [ROWS]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_mcp_gives_the_rows_as_text_and_as_structure(service, mode):
    async with Client(f"{service.url}/mcp", mode=mode) as client:
        result = await client.call_tool("sql_execute", WIDE)
    assert result.structured_content["rows"] == ROWS
    assert json.loads(result.content[0].text) == result.structured_content


def test_a_batch_stops_at_its_limit_and_names_it(scripted):
    long = {"sql": "SELECT hex(zeroblob(20000))"}
    with Service(scripted, ASKSERVE_MAX_BATCH_BYTES=100_000) as service:

        def batch(inputs, **headers):
            return service.http.post("/sql/batch", json={"inputs": inputs}, headers=headers)

        refusal = batch([long] * 64)
        assert (refusal.status_code, refusal.json()["code"]) == (413, "too_large")
        assert "100,000 bytes" in refusal.json()["detail"]
        slots = batch([long] * 64, **{"X-Return-Exceptions": "true"}).json()["output"]
        assert sum("rows" in slot for slot in slots) == 2
        assert sum(slot.get("error", {}).get("status_code") == 413 for slot in slots) == 62
        assert service.log().count("zeroblob") < 16
        assert batch([WIDE]).json()["output"][0]["rows"] == ROWS
