"""The chains under the names of models, each giving its reply as pieces of text."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any, NamedTuple

from app.http.routes.openai_style import markdown
from app.http.routes.openai_style.chat import Chat
from app.http.routes.paging import require_route
from app.records.activity import Activity
from app.wiring import Services
from chains.caller import current_caller
from chains.errors import InputError, UnknownDatabaseError
from chains.notices import Notice, in_chinese
from chains.runtime.base import add_up
from chains.text.characters import narrow
from chains.text.languages import find_language

# Any other language works too.
LISTED_LANGUAGES = ("zh", "zh-TW", "en", "ja", "ko", "fr", "de", "es", "ru")
_ONLY_TEXT = Notice(
    "openai.only_text", "Only the text of the message was read, and not its images or files."
)


class Model(NamedTuple):
    chain: str
    # A database or a language.
    choice: str


class Tokens(NamedTuple):
    prompt_tokens: int = 0
    completion_tokens: int = 0


Reply = AsyncGenerator[str | Tokens, None]


def model_names(services: Services) -> Iterator[str]:
    caller, databases = current_caller(), list(services.databases)
    if caller.may_use_route("/sql-agent/invoke") and databases:
        yield "sql-agent"
        yield from (f"sql-agent:{database.name}" for database in databases)
    if caller.may_use_route("/assistant/invoke"):
        yield "assistant"
    if caller.may_use_route("/translate/invoke"):
        yield from (f"translate:{language}" for language in LISTED_LANGUAGES)


def find_model(name: str, services: Services) -> Model:
    chain, _, choice = (part.strip() for part in narrow(name).partition(":"))
    model = Model(chain.lower(), choice)
    try:
        match model:
            case ("sql-agent", _) | ("assistant", "") | ("translate", _):
                require_route(f"/{model.chain}/invoke")
            case _:
                raise ValueError
        if model.chain == "sql-agent":
            services.databases.get(choice)
        elif model.chain == "translate":
            find_language(choice)
    except (ValueError, UnknownDatabaseError):
        choices = list(model_names(services))
        raise InputError(
            Notice(
                "openai.no_such_model",
                "There is no model {name!r}. Choose from: {choices}.",
                name=name[:80],
                choices=choices,
            ),
            code="model_not_found",
        ) from None
    return model


def reply_to(chat: Chat, model: Model, services: Services) -> Reply:
    if model.chain == "translate":
        return _translation(services.translator, chat.last.text, model.choice)
    asked = {"question": chat.last.text, "history": chat.history}
    if model.chain == "assistant":
        return _answer(services.assistant.astream(asked), chat, is_guarded=False)
    chunks = services.sql_agent.astream({**asked, "database": model.choice})
    return _answer(chunks, chat, is_guarded=True)


async def _translation(translator: Any, text: str, language: str) -> Reply:
    activity = Activity("")
    with activity.in_hand():
        async with aclosing(translator.astream({"text": text, "language": language})) as pieces:
            async for piece in pieces:
                yield piece
    yield Tokens(activity.input_tokens, activity.output_tokens)


async def _answer(chunks: Any, chat: Chat, *, is_guarded: bool) -> Reply:
    """Cells can steer the SQL agent's prose, so it is guarded. The assistant's may hold code."""
    sent = []
    async with aclosing(chunks):
        async for chunk in chunks:
            sent.append(chunk)
            if text := chunk.get("answer"):
                yield markdown.prose(text) if is_guarded else text
    output = add_up(sent)
    results = [output] if "sql" in output else _asked_of_databases(output)
    say = in_chinese if chat.last.is_chinese else str
    warnings = [*output["warnings"], *([_ONLY_TEXT] if chat.last.has_attachments else [])]
    blocks = [
        *(block for result in results for block in markdown.query_blocks(result, say)),
        *(markdown.warning_block(say(warning)) for warning in warnings),
    ]
    yield "\n\n".join([""] * bool(output["answer"]) + blocks)
    yield Tokens(output["usage"]["input_tokens"], output["usage"]["output_tokens"])


def _asked_of_databases(output: dict[str, Any]) -> list[dict[str, Any]]:
    steps = (step for step in output["steps"] if step["tool"] == "ask_database")
    return [step["result"] for step in steps if "result" in step]
