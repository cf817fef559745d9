"""What every server is asked, and the scripted model that answers all of them alike."""

import multiprocessing
import re
from contextlib import contextmanager
from types import SimpleNamespace

from tests.support.scripted_model import Say, ScriptedModel, run_sql

TOKEN_DELAY = 0.01
CALL_DELAY = 0.3

SENTENCE, TRANSLATED_SENTENCE = "今天天气真冷", "It is really cold today."
PASSAGE = "仓库里的货物在冬天到来之前已经全部清点完毕，我们随后把清单寄给了每一位客户。" * 10
# 20 tokens a sentence.
TRANSLATED_PASSAGE = " ".join(
    [
        "All the goods in the warehouse were counted before winter came and we then sent each "
        "customer the list."
    ]
    * 10
)
QUESTION = "Which products have stock greater than 1000?"
SQL = "SELECT product_name, price, stock FROM products WHERE stock > 1000"
ANSWER = "Several products have more than 1000 in stock, and the table lists each with its price."

# The shortest path that the toolkit's own instructions allow. Its checker makes one more call.
TOOLKIT_STEPS = [
    ("sql_db_list_tables", {"tool_input": ""}),
    ("sql_db_schema", {"table_names": "products"}),
    ("sql_db_query_checker", {"query": SQL}),
    ("sql_db_query", {"query": SQL}),
]


def script(body):
    tools = {tool["function"]["name"] for tool in body.get("tools", ())}
    last = body["messages"][-1]["content"]
    if last == SENTENCE:
        return TRANSLATED_SENTENCE
    if last == PASSAGE:
        return Say(TRANSLATED_PASSAGE, token_delay=TOKEN_DELAY)
    if "sql_execute" in tools:
        return run_sql(SQL, delay=CALL_DELAY)
    done = sum(message["role"] == "tool" for message in body["messages"])
    if tools and done < len(TOOLKIT_STEPS):
        return Say(calls=[TOOLKIT_STEPS[done]], delay=CALL_DELAY)
    return Say(SQL if re.search("Double check", last) else ANSWER, delay=CALL_DELAY)


def _serve(script, pipe):
    with ScriptedModel(script, record=False) as model:
        pipe.send(model.url)
        pipe.recv()


@contextmanager
def model_process(script):
    """Its own process, so that its work is not counted as the caller's."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(script, theirs), daemon=True)
    process.start()
    try:
        yield SimpleNamespace(url=ours.recv())
    finally:
        ours.send("stop")
        process.join(10)
