"""The chains under the names of models, each giving its reply as pieces of text."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any, NamedTuple

from app import registry
from app.http.routes.common import require_route
from app.http.routes.openai_style import markdown
from app.http.routes.openai_style.chat import Chat
from app.records.activity import Activity
from app.replies import assumed, options_of, unsaid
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
    chain: registry.Entry
    # A database or a language.
    choice: str


class Tokens(NamedTuple):
    prompt_tokens: int = 0
    completion_tokens: int = 0


Reply = AsyncGenerator[str | Tokens, None]


def model_names(services: Services) -> Iterator[str]:
    for entry in registry.chat_models(current_caller()):
        if entry.chat_model == "language":
            yield from (f"{entry.name}:{language}" for language in LISTED_LANGUAGES)
        elif entry.chat_model == "nothing":
            yield entry.name
        elif databases := list(services.databases):
            yield entry.name
            yield from (f"{entry.name}:{database.name}" for database in databases)


def find_model(name: str, services: Services) -> Model:
    chain, _, choice = (part.strip() for part in narrow(name).partition(":"))
    entry = registry.find(chain.lower())
    try:
        if not (entry and entry.chat_model) or (choice and entry.chat_model == "nothing"):
            raise ValueError
        require_route(f"{entry.route}/invoke")
        if entry.chat_model == "database":
            services.databases.get(choice)
        elif entry.chat_model == "language":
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
    return Model(entry, choice)


def reply_to(chat: Chat, model: Model, services: Services) -> Reply:
    chain = services.chain(model.chain)
    if model.chain.chat_model == "language":
        return _translation(chain, chat.last.text, model.choice)
    asked = {"question": chat.last.text, "history": chat.history}
    if model.chain.chat_model == "database":
        asked["database"] = model.choice
    return _answer(chain.astream(asked), chat, is_guarded=model.chain.gives_rows)


async def _translation(translator: Any, text: str, language: str) -> Reply:
    activity = Activity("")
    with activity.as_current():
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
    yield "\n\n".join([""] * bool(output["answer"]) + list(_after_the_answer(output, chat)))
    yield Tokens(output["usage"]["input_tokens"], output["usage"]["output_tokens"])


def _after_the_answer(output: dict[str, Any], chat: Chat) -> Iterator[str]:
    say = in_chinese if chat.last.is_chinese else str
    if unsaid(options := options_of(output), output["answer"]):
        yield markdown.option_block(options)
    if assumptions := output["assumptions"]:
        yield markdown.assumption_block(say(assumed(each)) for each in assumptions)
    for run in output["queries"]:
        yield from markdown.query_blocks(run, say)
    warnings = [*output["warnings"], *([_ONLY_TEXT] if chat.last.has_attachments else [])]
    for warning in unsaid(warnings, output["answer"]):
        yield markdown.warning_block(say(warning))
