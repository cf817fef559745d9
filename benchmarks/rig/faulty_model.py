"""The ways in which a provider fails. A question that holds `fault-NAME` meets that fault."""

import asyncio

from tests.support.scripted_model import Fail, Raw, Say

REPLY = "Le stock est haut aujourd'hui."

# Name: (weight, what the model does, the status that the caller must get).
MODEL_FAULTS = {
    "none": (80, None, 200),
    "throttled": (3, Fail(429, headers={"Retry-After": "3600"}), 429),
    "broken": (3, Fail(500), 502),
    "filtered": (3, Fail(400, code="data_inspection_failed"), 422),
    "cut": (3, Say(REPLY, fault="end_early"), 502),
    "erring": (3, Say(REPLY, fault={"message": "scripted failure"}), 502),
    "stalled": (1, Say(REPLY, fault="stall"), 504),
    "pinging": (1, Say(REPLY, fault="keep_alive"), 504),
    "invalid": (3, None, 422),
}
# The same faults in a call that is not streamed.
UNSTREAMED = {
    "cut": Raw([b'{"choices": [{"message": {"content": "Le'], "application/json"),
    "erring": Raw([b'{"error": {"message": "scripted failure"}}'], "application/json"),
    "stalled": Say(delay=600),
    "pinging": Raw([b"\n", lambda: asyncio.sleep(1)] * 600, "application/json"),
}
