"""What a chat client asks for by itself: a title, tags, or questions to suggest.

These are answered with no query and no model. They quote the chat, whose tables no model may see.
"""

import json
import re
from contextlib import suppress

from app.http.routes.openai_style.chat import Chat
from chains.text.shortening import shorten

TITLE_CHARACTERS = 40
# The wording stands before or after the chat that it quotes.
_EDGE_CHARACTERS = 400
_A_CHAT = re.compile(r"\b(conversation|chat|dialog(ue)?)\b|[会會对對][话話]|聊天|这句话", re.I)
_MAKE_A_TITLE = re.compile(
    r"\b(summari[sz]e|generate|create|write|give|suggest|provide|come up with)\b.{0,80}?"
    r"\ban? ([\w,-]+(?<!\bof) ){0,6}title\b(?! of (the|each|every|an?)\b| for (each|every)\b)"
    r"|(总结|總結|概括|归纳).{0,30}[为為成].{0,30}[标標][题題]"
    r"|(生成|起|取|拟|写)一?[个個].{0,20}[标標][题題]|简要主题",
    re.I,
)
_OPEN_WEBUI = re.compile(r"### Task:.*(<chat_history>|<type>)", re.S)
_DIFY_TITLE = '"Your Output"'
_DIFY_SUGGESTIONS = '["question1"'
_FIRST_QUESTION = re.compile(
    r"^(?:user|用户) ?[:：]\s*(.+)|^<user>\s*(.+?)(?:</user>)?$", re.I | re.M
)


def chore_reply(chat: Chat, *, wants_json: bool) -> str | None:
    """None if a person is asking."""
    text = chat.last.text.strip()
    if _DIFY_SUGGESTIONS in text:
        return "[]"
    if _DIFY_TITLE in text and "User Input:" in text:
        title = _title(text.rpartition("User Input:")[2])
        return json.dumps({"Your Output": title}, ensure_ascii=False)
    if _OPEN_WEBUI.match(text) and "<context>" not in text:
        title = _title(_first_question(chat))
        empty = {"tags": [], "follow_ups": [], "queries": [], "text": ""}
        return json.dumps({"title": title, **empty}, ensure_ascii=False)
    edges = chat.instructions[:_EDGE_CHARACTERS], text[:_EDGE_CHARACTERS], text[-_EDGE_CHARACTERS:]
    if any(_MAKE_A_TITLE.search(edge) and _A_CHAT.search(edge) for edge in edges):
        title = _title(_first_question(chat))
        return json.dumps({"title": title}, ensure_ascii=False) if wants_json else title
    return None


def _first_question(chat: Chat) -> str:
    text = chat.last.text
    if quoted := _FIRST_QUESTION.search(text):
        return quoted[1] or quoted[2]
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case [{"mainText": str(question)} | {"content": str(question)}, *_]:
                return question
    if chat.earlier:
        return chat.earlier[0].text
    return text if chat.instructions else ""


def _title(question: str) -> str:
    return shorten(" ".join(question[:1000].split()), TITLE_CHARACTERS) or "AskServe"
