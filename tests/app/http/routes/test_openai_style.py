"""/v1, through the official `openai` package and LangChain's ChatOpenAI."""

import json
import sqlite3
from contextlib import closing

import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_openai import ChatOpenAI
from lxml import html
from markdown_it import MarkdownIt

from app.http.routes.openai_style import markdown
from app.http.routes.openai_style.chat import CompletionRequest, read_chat
from app.http.routes.openai_style.client_tasks import task_reply
from tests.support.scripted_model import Fail, Say, run_sql
from tests.support.service import Service, run_cli
from tests.support.waiting import wait_until

SETTINGS = """
max_rows = 300
[databases.shop]
url = "sqlite:///{folder}/shop.db"
[databases.payroll]
url = "sqlite:///{folder}/payroll.db"
[roles.regional]
databases = ["shop"]
routes = ["/sql-agent"]
scope.shop.row_filters.orders = "region = :region"
[roles.small]
token_budget = "1/month"
[keys.admin]
key = "admin"
[keys.east]
key = "east"
role = "regional"
attributes = {{ region = "华东" }}
[keys.small]
key = "small"
role = "small"
[keys.plain]
key = "plain"
routes = ["/sql"]
"""
ORDERS = "SELECT region, amount FROM orders WHERE id < 2 ORDER BY id"
ASKED = [{"role": "user", "content": "Which orders are there?"}]
RENDER = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


@pytest.fixture(scope="module")
def team(scripted_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    for name in ("shop", "payroll"):
        with closing(sqlite3.connect(folder / f"{name}.db")) as connection, connection:
            connection.execute("CREATE TABLE orders (id INTEGER, region TEXT, amount INTEGER)")
            rows = [(n, ("华东", "华南")[n % 2], 7310 + n) for n in range(400)]
            connection.executemany("INSERT INTO orders VALUES (?, ?, ?)", rows)
    store = f"sqlite:///{folder}/store.db"
    with Service(
        scripted_server, toml=SETTINGS.format(folder=folder), ASKSERVE_STORE_URL=store
    ) as service:
        service.store = store
        yield service


@pytest.fixture
def client(team, scripted):
    with openai.OpenAI(base_url=f"{team.url}/v1", api_key="admin") as client:
        yield client


def say(client, messages=ASKED, model="sql-agent", **options):
    reply = client.chat.completions.create(model=model, messages=messages, **options)
    return reply.choices[0].message.content


def test_a_sql_reply_is_the_same_whole_and_streamed(client, scripted):
    scripted.say(*[run_sql(ORDERS), "There are **two** orders. See below."] * 2)
    asked = {"model": "sql-agent:shop", "messages": ASKED, "temperature": 0.3, "seed": 1}
    whole = client.chat.completions.create(**asked, extra_body={"chat_id": "x"})
    assert whole.choices[0].message.content == (
        "There are **two** orders. See below.\n\n"
        "| region | amount |\n| --- | ---: |\n| 华东 | 7310 |\n| 华南 | 7311 |\n\n"
        f"```sql\n{ORDERS}\n```"
    )
    with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
        deltas = [event.delta for event in stream if event.type == "content.delta"]
        streamed = stream.get_final_completion()
    assert len(deltas) > 2 and "".join(deltas) == whole.choices[0].message.content
    assert streamed.choices[0].finish_reason == whole.choices[0].finish_reason == "stop"
    assert streamed.usage.completion_tokens == whole.usage.completion_tokens > 0


@pytest.mark.parametrize("streams", [False, True])
def test_chat_open_ai_translates_and_is_told_the_usage(team, scripted, streams):
    scripted.say("It is [really] cold today")
    model = ChatOpenAI(
        base_url=f"{team.url}/v1", api_key="admin", model="Translate：英语", streaming=streams
    )
    reply = model.invoke([("system", "Be brief."), ("user", "今天天气真冷")])
    assert reply.content == "It is [really] cold today"
    assert reply.usage_metadata["input_tokens"] > reply.usage_metadata["output_tokens"] > 0


def test_earlier_messages_are_history_without_their_rows(client, scripted):
    scripted.say(run_sql(ORDERS), "Two orders.", "You asked about orders.")
    earlier = [
        {"role": "assistant", "content": "Hello!"},
        *ASKED,
        {"role": "assistant", "content": say(client)},
    ]
    parts = [
        {"type": "text", "text": "What did I ask?"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}},
    ]
    reply = say(client, [*earlier * 120, {"role": "user", "content": parts}], "assistant")
    assert reply.startswith("You asked about orders.\n\n> ⚠ Only the text")
    sent = json.dumps(scripted.requests[-1]["messages"])
    assert "Which orders" in sent and ORDERS in sent and "What did I ask?" in sent
    assert "7310" not in sent


def test_the_assistant_shows_what_it_asked_of_a_database(client, scripted):
    call = ("ask_database", {"question": "Which orders?", "mode": "rows"})
    scripted.say(Say(calls=[call]), run_sql(ORDERS), "See below.")
    reply = say(client, model="assistant")
    assert reply.startswith("See below.\n\n| region |") and reply.endswith(f"{ORDERS}\n```")


@pytest.mark.parametrize(
    ("question", "limit", "note"),
    [
        ("List the orders", 250, "*Only the first 200 of 250 rows are shown.*"),
        ("列出所有的订单", 400, "*结果已截断，只显示前 200 行。*"),
    ],
)
def test_a_cut_table_says_so(client, scripted, question, limit, note):
    scripted.say(run_sql(f"SELECT id FROM orders LIMIT {limit}"), "Many.")
    reply = say(client, [{"role": "user", "content": question}])
    assert note in reply and RENDER(reply).count("<tr>") == 201


def test_a_role_sees_its_models_and_rows_and_is_audited(team, client, scripted):
    east = client.with_options(api_key="east")
    assert [model.id for model in east.models.list()] == ["sql-agent", "sql-agent:shop"]
    assert {"sql-agent:payroll", "assistant", "translate:zh"} < {m.id for m in client.models.list()}
    assert east.models.retrieve("sql-agent:shop").id == "sql-agent:shop"
    scripted.say(run_sql(ORDERS), "One.")
    reply = say(east)
    assert "7310" in reply and "7311" not in reply and "> ⚠" in reply
    for model in ("assistant", "translate:en", "sql-agent:payroll"):
        with pytest.raises(openai.PermissionDeniedError):
            say(east, model=model)
    with pytest.raises(openai.PermissionDeniedError):
        client.with_options(api_key="plain").models.list()

    def audited():
        listing = run_cli("audit", "--caller", "east", "--json", ASKSERVE_STORE_URL=team.store)
        return "/v1/chat/completions" in listing.stdout and ORDERS in listing.stdout

    wait_until(audited, seconds=120)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("key", "model", "messages", "error", "code"),
    [
        ("wrong", "sql-agent", ASKED, openai.AuthenticationError, "unauthenticated"),
        ("admin", "gpt-4", ASKED, openai.NotFoundError, "model_not_found"),
        ("admin", "sql-agent:nowhere", ASKED, openai.NotFoundError, "model_not_found"),
        ("admin", "translate:", ASKED, openai.NotFoundError, "model_not_found"),
        ("admin", "sql-agent", [], openai.BadRequestError, "invalid_input"),
        ("admin", "assistant", [{"role": "system"}], openai.BadRequestError, "invalid_input"),
        ("admin", "sql-agent", ASKED, openai.InternalServerError, "model_refused_request"),
    ],
)
def test_errors_have_openais_shape(client, scripted, stream, key, model, messages, error, code):
    scripted.say(Fail(400))
    with pytest.raises(error) as raised:
        say(client.with_options(api_key=key), messages, model, stream=stream)
    assert raised.value.code == code and raised.value.body["message"]
    assert len(scripted.requests) <= 1


def test_a_spent_budget_is_a_quota_that_is_not_tried_again(client, scripted):
    small = client.with_options(api_key="small")
    scripted.say("Hello.")
    say(small, model="assistant")
    with pytest.raises(openai.RateLimitError) as raised:
        say(small, model="assistant", stream=True)
    assert raised.value.type == "insufficient_quota"
    assert raised.value.request.headers["x-stainless-retry-count"] == "0"


def test_a_stream_that_breaks_raises(client, scripted):
    scripted.say(Say("One two three four five six", fault={"message": "No", "code": "broken"}))
    stream = client.chat.completions.create(model="assistant", messages=ASKED, stream=True)
    with pytest.raises(openai.APIError, match="No"):
        list(stream)


def test_a_caller_who_leaves_stops_the_model(client, scripted):
    scripted.say(Say("word " * 2000, token_delay=0.05))
    with client.chat.completions.create(model="assistant", messages=ASKED, stream=True) as stream:
        next(stream)
    wait_until(lambda: scripted.open_calls == 0)


def test_a_request_for_a_title_runs_no_query_and_no_model(client, scripted):
    task = "### Task:\nName it.\n<chat_history>\nUSER: Top cities?\nASSISTANT: …\n</chat_history>"
    assert json.loads(say(client, [{"role": "user", "content": task}]))["title"] == "Top cities?"
    assert not scripted.requests


def chore(system, *said, wants_json=False):
    roles = ["user", "assistant"] * len(said)
    messages = [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]
    request = CompletionRequest(
        model="m", messages=[{"role": "system", "content": system}, *messages]
    )
    return task_reply(read_chat(request), wants_json=wants_json)


@pytest.mark.parametrize(
    "messages",
    [
        ("Summarize the conversation into a title of 10 words.", '[{"mainText": "各市销量"}]'),
        ("把这段会话总结为 10 个字以内的标题", "user: 各市销量\nassistant: 好\n\n请照做"),
        ("You sum up a conversation. Generate a short title.", "<user>\n各市销量\n</user>"),
        ("", "各市销量", "好", "Please generate a four to five word title for our conversation"),
        ("", "各市销量", "好", "请为以上对话起一个简短的标题"),
        ("Give this chat a title.", "各市销量"),
        ("", "Read this conversation and provide:\n1. Its language\n2. A title\n\nUser: 各市销量"),
    ],
)
def test_a_title_is_the_first_question(messages):
    assert chore(*messages) == "各市销量"
    assert json.loads(chore(*messages, wants_json=True)) == {"title": "各市销量"}


def test_difys_chores_get_the_json_that_it_reads():
    naming = 'Reply as {"Your Output": "…"}\nUser Input: hi\n\nUser Input:\nTop cities?'
    assert json.loads(chore("", naming)) == {"Your Output": "Top cities?"}
    assert chore("", 'Predict three. Reply as ["question1","question2"]') == "[]"


@pytest.mark.parametrize(
    "question",
    [
        "Give me the title of the longest conversation",
        "Give me a list of title and author for each chat",
        "Write a query that finds a title for each conversation",
        "Suggest a title that sold well",
        "What is Ann's job title?",
        "Give me a job title for Ann from this chat",
        "Give me a count by title in the chat",
        "Give me an employee title, from table chat",
        "Give me a job title breakdown of agents in the chat support team",
        "Suggest a job title for the chat support team",
        "Give me a title count for this chat",
        "生成一个按会话统计的标题列表",
        "统计每个会话生成的标题",
        "Give me all tickets with an empty title, and the chat that each came from",
        "Create a report of threads without a title in our support chat",
        "生成一个报表，列出会话数最多的工单标题",
        "总结一下各个标题的销量",
        "### Task:\nAnswer from the context.\n<context><type>a</type></context>\nTop cities?",
    ],
)
def test_a_persons_question_about_titles_is_no_chore(question):
    assert chore("You are a helpful assistant.", question) is None
    assert chore("", "Top cities?", "Oslo.", question) is None


def test_stars_within_a_quoted_cell_are_no_emphasis():
    shown = RENDER(markdown.prose("No size is '10*20*30', 共**2**种。"))
    assert "'10*20*30'" in shown and "<strong>2</strong>" in shown


LIVE = ["![a](b)", "<b>", "**", "_", "`", "|", "\\", "\n", "&amp;", "~~", "a", "中", " ", "$", "#"]
TEXTS = st.lists(st.sampled_from(LIVE), max_size=8).map("".join)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS)
def test_cells_and_headings_stay_text_whatever_the_prose(cell, answer):
    columns = [{"name": cell, "type": "text"}]
    result = {"sql": "SELECT '```'", "columns": columns, "rows": [[cell]], "truncated": False}
    blocks = ["".join(map(markdown.prose, answer)), *markdown.query_blocks(result, str)]
    page = html.fromstring(f"<div>{RENDER(chr(10).join(f'{b}{chr(10)}' for b in blocks))}</div>")
    for shown in page.findall("table")[-1].xpath(".//th | .//td"):
        assert len(shown) == 0 and shown.text_content() == cell.strip(" ")
    assert page[-1].text_content() == "SELECT '```'\n"
    assert not page.xpath("//img | //a | //b")
