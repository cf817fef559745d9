"""A chat model that is a function, and a reading of Markdown that translation must not change."""

import re

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from markdown_it import MarkdownIt

from tests.support.scripted_model import tokens_of

WORD = re.compile(r"[^\W\d_]+")
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def rewrite(text):
    """Every word changes, and so does its length."""
    return WORD.sub(lambda word: f"{word[0]}ë", text)


class FunctionModel(BaseChatModel):
    """Replies with `function(last message)`. `calls` holds each call's messages, as strings."""

    function: object = rewrite
    calls: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "function"

    @property
    def texts(self):
        return [call[-1] for call in self.calls]

    def _reply(self, messages):
        self.calls.append([message.content for message in messages])
        return self.function(messages[-1].content)

    def _generate(self, messages, *_, **__):
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self._reply(messages)))])

    async def _agenerate(self, messages, *_, **__):
        return self._generate(messages)

    def _stream(self, messages, *_, **__):
        for token in tokens_of(self._reply(messages)) or [""]:
            yield ChatGenerationChunk(message=AIMessageChunk(token))

    async def _astream(self, messages, *_, **__):
        for chunk in self._stream(messages):
            yield chunk


class Memory(dict):
    async def recall(self, keys):
        return {key: self[key] for key in keys if key in self}

    async def keep(self, entries):
        self.update(entries)


def saying(*replies):
    """A model that gives each reply in turn; the last one repeats."""
    waiting = list(replies)
    return FunctionModel(function=lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0])


def structure(markdown):
    """Blocks, code, links, emphasis and tags, in order: everything but the words."""
    found = []
    for block in _PARSER.parse(markdown):
        code = block.content if block.type in ("fence", "code_block") else ""
        found.append((block.type, block.tag, block.markup, block.info, block.attrs, code))
        if block.type == "html_block":
            found.append(re.findall(r"</?[A-Za-z][^<>]*>", block.content))
        found += [
            (token.type, token.attrs, token.content)
            for token in block.children or ()
            if token.type not in ("text", "softbreak")
        ]
    return found


def prose(markdown):
    return " ".join(
        token.content
        for block in _PARSER.parse(markdown)
        for token in block.children or ()
        if token.type == "text"
    )
