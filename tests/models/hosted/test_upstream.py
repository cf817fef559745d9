"""What the hosted model assumes about ChatOpenAI. A failure means upstream has changed."""

from langchain_core.messages import AIMessage, ToolMessage
from langchain_openai import ChatOpenAI

from tests.models.helpers import HELLO


def test_clients_that_are_given_are_not_built():
    model = ChatOpenAI(api_key=None, client=object(), async_client=object())
    assert model.root_client is model.root_async_client is None


def test_the_payload_has_one_entry_a_message_and_invalid_calls_last():
    model = ChatOpenAI(model="gpt-6-sol", api_key="unused", use_responses_api=False)
    turn = AIMessage(
        "",
        tool_calls=[{"name": "f", "args": {}, "id": "good"}],
        invalid_tool_calls=[{"name": "f", "args": "{", "id": "bad"}],
    )
    messages = [*HELLO, turn, ToolMessage("1", tool_call_id="good")]
    payload = model._get_request_payload(messages, stop=None, max_tokens=5, tools=[])
    assert payload.keys() == {"model", "stream", "messages", "max_completion_tokens", "tools"}
    assert [sent["role"] for sent in payload["messages"]] == ["user", "assistant", "tool"]
    assert [call["id"] for call in payload["messages"][1]["tool_calls"]] == ["good", "bad"]
