"""Conversations, links and verified queries, through the client."""

import asyncio
from decimal import Decimal

import pytest

from askserve_client import AskServe, NotFoundError
from tests.support.scripted_model import run_sql

PRICE = "SELECT price FROM products ORDER BY id LIMIT 1"


@pytest.fixture
def client(service):
    with AskServe(service.url, trust_env=False) as client:
        yield client


def ask(client, scripted, question, conversation):
    scripted.say(run_sql(PRICE), "That one.")
    return client.sql_agent.invoke({"question": question, "conversation": conversation})


@pytest.mark.parametrize("name", ["价格 v1.2", "..."])
def test_a_conversation_goes_on_and_is_read_renamed_and_deleted(client, scripted, name):
    first = ask(client, scripted, "What does the first product cost?", name)
    second = ask(client, scripted, "And again?", name)
    assert "What does the first product cost?" in str(scripted.requests[2])
    turns = asyncio.run(client.aget_conversation(name))["turns"]
    assert [turn["id"] for turn in turns] == [first["turn"], second["turn"]]
    assert turns[0]["rows"] == first["rows"] and isinstance(first["rows"][0][0], Decimal)

    client.rename_conversation(name, "Client prices")
    assert [each["id"] for each in client.list_conversations("client PRICES")] == [name]
    client.delete_conversation(name)
    with pytest.raises(NotFoundError):
        client.get_conversation(name)


def test_a_conversation_longer_than_a_page_comes_whole_and_in_order(client, scripted, monkeypatch):
    saved = [ask(client, scripted, f"Price {number}?", "paged")["turn"] for number in range(3)]
    monkeypatch.setattr("askserve_client._records.PAGE_SIZE", "2")
    assert [turn["id"] for turn in client.get_conversation("paged")["turns"]] == saved


def test_a_verified_query_answers_its_question_without_the_model(client, scripted):
    database = client.list_databases()[0]["name"]
    query = client.verify(database, "Price, by the client?", PRICE)
    result = client.sql_agent.invoke({"question": "price, by the client", "mode": "rows"})
    assert result["verified"] and not scripted.requests
    assert [each["id"] for each in client.list_verified(database)] == [query["id"]]
    client.delete_verified(database, query["id"])
    assert client.list_verified(database) == []


def test_a_turn_is_shared_pinned_and_marked(client, service, scripted):
    result = ask(client, scripted, "The price to share?", "links")
    token, pin = client.share(result["turn"])["token"], client.pin(result["turn"])
    shared = client.open_share(token)
    assert (shared["rows"], shared["answer"]) == (result["rows"], "That one.")
    assert client.open_pin(pin)["rows"] == result["rows"]
    assert (client.list_shares()[0]["id"], client.list_pins()[0]["id"]) == (token, pin)
    client.give_feedback(result["turn"], correct=False, comment="Too dear")
    assert client.get_conversation("links")["turns"][0]["feedback"]["comment"] == "Too dear"

    client.revoke_share(token)
    client.unpin(pin)
    for gone in (lambda: client.open_share(token), lambda: client.open_pin(pin)):
        with pytest.raises(NotFoundError):
            gone()
