"""What a chat client asks for by itself, such as a title, tags, or a summary.

These are answered with no query and no model. Wording decides only how useful the reply is: what
keeps a quoted result from the model is `reply_to_quotation`.
"""

import json
import re
from contextlib import suppress

from app.http.routes.openai_style.chat import Chat
from app.http.routes.openai_style.models import Model
from chains.notices import Notice, in_chinese
from chains.sql import SqlAgentOptions
from chains.sql.prompting.quoted_results import holds_personal_data, is_for_no_model, quotes_a_reply
from chains.text.characters import shorten

TITLE_CHARACTERS = 40
# The wording stands before or after the chat that it quotes.
_EDGE_CHARACTERS = 400
# A noun ends its phrase, unlike in "a title breakdown" and "the chat support team".
_PHRASE_ENDS = (
    r"(?=[ \t]*(?:$|[^\w\s'’-]|(?:an?|the|for|of|in|into|to|that|which|and|with|without|within|"
    r"using|based|from|above|below|so|history|between|summari[sz]ing|describing|capturing)\b))"
)
_THE_CHAT = r"(th(e|is)|a|our|above|following)( \w+)? (conversation|chat|dialog(ue)?)\b"
_A_CHAT = re.compile(
    rf"\b{_THE_CHAT}{_PHRASE_ENDS}|^(conversation|chat|dialog(ue)?)( history)?:"
    r"|(?<!每个)([会會对對][话話]|聊天)|这句话",
    re.I | re.M,
)
# The title must be the chat's: not one "for Ann", nor what a count is "by".
_MAKE_A_TITLE = re.compile(
    r"\b(summari[sz]e|generate|create|write|give|suggest|provide|come up with)\b.{0,80}?"
    r"(?<!with )(?<!without )(?<!has )(?<!have )"
    rf"\ban? ((?!(of|by|per) )[\w,-]+ ){{0,6}}title\b{_PHRASE_ENDS}"
    rf"(?! (of|for) (?!{_THE_CHAT}|\d|it\b|at most|no more|less than|under|up to))"
    r"|((总结|總結|概括|归纳).{0,30}[为為成].{0,30}|(生成|起|取|拟|写)一?[个個][^，,。；]{0,20})[标標][题題](?!\w)"
    r"|简要主题",
    re.I | re.M | re.S,
)
_OPEN_WEBUI = re.compile(r"### Task:.*(<chat_history>|<type>)", re.S)
_NOT_READ = Notice(
    "openai.quotes_a_result",
    "This message seems to quote a query's result, so it was not given to the model. "
    "Ask again without the table or the warning.",
)
_DIFY_TITLE = '"Your Output"'
_DIFY_SUGGESTIONS = '["question1"'
_FIRST_QUESTION = re.compile(
    r"^(?:user|用户) ?[:：]\s*(.+)|^<user>\s*(.+?)(?:</user>)?$", re.I | re.M
)


def task_reply(chat: Chat, *, wants_json: bool) -> str | None:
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
    is_worded_so = any(_MAKE_A_TITLE.search(edge) and _A_CHAT.search(edge) for edge in edges)
    # One line, with no chat before it, has nothing to give a title to.
    if is_worded_so and (_first_question(chat) or "\n" in text):
        title = _title(_first_question(chat))
        return json.dumps({"title": title}, ensure_ascii=False) if wants_json else title
    return None


def reply_to_quotation(
    chat: Chat, model: Model, options: SqlAgentOptions, *, wants_json: bool
) -> str | None:
    """None if a model may read the last message."""
    text = chat.last.text
    if model.chain.chat_model == "language" and options.share_values:
        # To translate a reply is a fair wish, but the translator masks nothing.
        is_kept = options.mask_personal_data and quotes_a_reply(text) and holds_personal_data(text)
    else:
        is_kept = is_for_no_model(text, options)
    # A person may ask about one reply. A whole chat is quoted by its client, and needs no query.
    if not is_kept and not (quotes_a_reply(text) and _quoted_question(text)):
        return None
    if wants_json:
        return json.dumps({"title": _title(_first_question(chat))}, ensure_ascii=False)
    return in_chinese(_NOT_READ) if chat.last.is_chinese else _NOT_READ


def _first_question(chat: Chat) -> str:
    if quoted := _quoted_question(chat.last.text):
        return quoted
    if chat.earlier:
        return chat.earlier[0].text
    return chat.last.text if chat.instructions else ""


def _quoted_question(text: str) -> str:
    if quoted := _FIRST_QUESTION.search(text):
        return quoted[1] or quoted[2]
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case [{"mainText": str(question)} | {"content": str(question)}, *_]:
                return question
    return ""


def _title(question: str) -> str:
    return shorten(" ".join(question[:1000].split()), TITLE_CHARACTERS) or "AskServe"
