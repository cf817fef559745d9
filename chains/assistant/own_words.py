"""Whether a tool's arguments say only what the person typed.

Each value must be one unbroken passage of one message. The comparison forgives little, since a
model could hide data in whatever it ignores, such as spacing, word order or odd capitals.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from chains.assistant.arguments import JsonSchema
from chains.runtime.schemas import MAX_QUESTION_CHARACTERS
from chains.sql.prompting.quoted_results import may_hold_a_result, quotes_a_reply
from chains.text.characters import HANGUL, UNSPACED, WIDE_RUN, narrow, weight

# For one question. Letters and digits could spell anything, one to a value or one to a call.
MAX_VALUES = 16
MAX_SHORT_VALUES = 3
_SHORT_WEIGHT = 3

# Markdown's quotations and tables, and the transcript that a chat client puts in a message.
_QUOTATION = re.compile(
    r"^[ \t]*[>|].*|(?:^[ \t]*(?:assistant|ai|助手)[ \t]*[:：]|<assistant>)[\s\S]*", re.I | re.M
)
# A letter or digit of a script that parts its words with spaces.
_IN_WORD = rf"[^\W_{UNSPACED}{HANGUL}]"
_MID_WORD = re.compile(rf"(?<={_IN_WORD}){_IN_WORD}")


def has_quotation(message: str) -> bool:
    return _QUOTATION.search(message) is not None or may_hold_a_result(message)


class OwnWords:
    """The person's latest messages, less what they quote. It serves one question."""

    def __init__(self, messages: Sequence[str]) -> None:
        self._typed = {
            spelling
            for text in _typed_in(messages)
            for spelling in (text, " ".join(narrow(text).split()))
        }
        self._in_lower_case = {text.lower() for text in self._typed}
        self._sent: list[str] = []

    def include(self, text: str) -> bool:
        # One Chinese character is a letter, as far as spelling a name goes.
        if len(letters := _letters_of(text)) == 1 and WIDE_RUN.match(letters):
            return False
        if text in (text.lower(), text.upper(), text.title(), text.capitalize()):
            return any(_is_passage(text.lower(), typed) for typed in self._in_lower_case)
        return any(_is_passage(text, typed) for typed in self._typed)

    def admit(self, arguments: dict[str, Any], schema: JsonSchema) -> bool:
        """A call that is admitted counts against the question's allowance."""
        # People leave the scheme out of an address, and models put it in.
        values = [value.removeprefix("https://") for value in _free_values(arguments, schema)]
        sent = self._sent + values
        if (
            len(sent) > MAX_VALUES
            or sum(weight(_letters_of(value)) <= _SHORT_WEIGHT for value in sent) > MAX_SHORT_VALUES
            or not all(map(self.include, values))
        ):
            return False
        self._sent = sent
        return True


def _typed_in(messages: Sequence[str]) -> Iterator[str]:
    room = MAX_QUESTION_CHARACTERS
    for message in reversed(messages):
        if (room := room - len(message)) < 0:
            return
        # Where a reply begins is unknown, since its prose tells of the rows too.
        if not (quotes_a_reply(message) or may_hold_a_result(_QUOTATION.sub("", message))):
            yield from _QUOTATION.split(message)


def _letters_of(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _is_passage(text: str, typed: str) -> bool:
    start = typed.find(text)
    while start >= 0:
        if not (_MID_WORD.match(typed, start) or _MID_WORD.match(typed, start + len(text))):
            return True
        start = typed.find(text, start + 1)
    return False


def _free_values(value: Any, schema: Any) -> Iterator[str]:
    """As text, all that the model chose and the schema did not offer, the names of fields too."""
    forms = list(_forms_of(schema))
    if value in (None, "", [], {}) or isinstance(value, bool) or value in _offered_by(forms):
        return
    if isinstance(value, dict):
        for name, item in value.items():
            known = [
                each["properties"][name] for each in forms if name in each.get("properties", ())
            ]
            yield from [] if known else [name]
            yield from _free_values(item, {"anyOf": known})
    elif isinstance(value, list):
        items = {"anyOf": [each.get("items") for each in forms]}
        for item in value:
            # A long list of offered choices could spell too, so each counts as a short value.
            yield from list(_free_values(item, items)) or [""]
    else:
        yield value if isinstance(value, str) else json.dumps(value).removesuffix(".0")


def _forms_of(schema: Any) -> Iterator[JsonSchema]:
    if isinstance(schema, dict):
        yield schema
        for key in ("anyOf", "oneOf", "allOf"):
            for form in schema.get(key, ()):
                yield from _forms_of(form)


def _offered_by(forms: list[JsonSchema]) -> Iterator[Any]:
    for form in forms:
        yield from (form[key] for key in ("const", "default") if key in form)
        for key in ("enum", "examples"):
            yield from form[key] if isinstance(form.get(key), list) else ()
