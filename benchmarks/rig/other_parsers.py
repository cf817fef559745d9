"""What a text file holds, as read by a parser that the translator does not write through."""

import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from html.parser import HTMLParser
from typing import Any
from xml.etree import ElementTree

import yaml
from babel.messages.pofile import read_po

from tests.support.translating import structure

# What a file holds, given whether its words count and, for a translation, its original.
Reading = Callable[[str, bool, str], object]
VARIABLE = re.compile(r"%\(\w+\)[sd]|%\{\w+\}|\{\{ ?\w+ ?\}\}")
READ_BY_PEOPLE = re.compile(r"alt|title|placeholder|label|aria-.*|content|value")


def words(text: str, count: bool) -> object:
    return text if count else sorted(VARIABLE.findall(text))


def po(text: str, with_words: bool, original: str) -> object:
    """A new translation is compared with its source. One that was kept stands for it."""
    kept = {(each.id, each.context): _forms(each.string) for each in _messages(original)}
    found = []
    for message in _messages(text):
        forms = sources = _forms(message.id)
        if original:
            old = set(kept[message.id, message.context]) - {""}
            pairs = zip(sources, _forms(message.string), strict=True)
            forms = [source if new in old else new for source, new in pairs]
        # A fuzzy message's earlier source goes with the translation that it explained.
        comments = [line for line in message.user_comments if not line.startswith("|")]
        notes = (message.locations, message.auto_comments, comments)
        found.append((message.id, message.context, notes, [words(f, with_words) for f in forms]))
    return found


def _forms(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _messages(text: str) -> list[Any]:
    # Babel prints its remarks on a file.
    with redirect_stdout(io.StringIO()):
        return list(read_po(io.StringIO(re.sub(r"charset=[\w-]+", "charset=utf-8", text))))[1:]


def xliff(text: str, with_words: bool, original: str) -> object:
    targets = ElementTree.fromstring(original.lstrip() or "<a/>").iterfind(".//{*}target")
    kept = {"".join(target.itertext()) for target in targets} - {""}
    found: list[object] = []
    for holder in ElementTree.fromstring(text.lstrip()).iter():
        shown, target = holder.find("{*}source"), holder.find("{*}target")
        if shown is not None and holder.tag.endswith(("trans-unit", "segment")):
            if original and target is not None and "".join(target.itertext()) not in kept:
                shown = target
            tags = [(each.tag, each.attrib) for each in shown.iter()][1:]
            found += [holder.get("id"), tags, words("".join(shown.itertext()), with_words)]
        elif holder.tag.endswith(("note", "source", "context")):
            found.append("".join(holder.itertext()))
    return found


def locale(text: str, with_words: bool, original: str) -> object:
    def walk(node: yaml.Node, depth: int) -> Iterator[object]:
        if isinstance(node, yaml.ScalarNode):
            yield words(node.value, with_words)
        elif isinstance(node, yaml.SequenceNode):
            yield [list(walk(child, depth + 1)) for child in node.value]
        else:
            for key, child in node.value:
                is_language = not depth and len(node.value) == 1
                if key.value != "direction":
                    yield is_language or key.value, list(walk(child, depth + 1))

    comments = re.findall(r"^\s*# .*", text, re.MULTILINE) if with_words else []
    return comments, [list(walk(root, 0)) for root in yaml.compose_all(text, yaml.SafeLoader)]


def values(text: str, with_words: bool, original: str) -> object:
    return locale(json.dumps(json.loads(text), ensure_ascii=False), with_words, original)


def cues(text: str, with_words: bool, original: str) -> object:
    text = re.sub("Language: .*", "", text)
    return text if with_words else re.findall(r"\d.*-->.*|<[^<>]+>|^NOTE.*|\n", text, re.MULTILINE)


def page(text: str, with_words: bool, original: str) -> object:
    found: list[object] = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, Any]]) -> None:
            if (dict(attrs).get("http-equiv") or "").lower() == "content-language":
                return
            kept = {
                name: value
                for name, value in attrs
                if name not in ("lang", "xml:lang", "dir", "charset")
                and (tag, name) != ("option", "value")
                and "charset=" not in (value or "")
                and (with_words or not READ_BY_PEOPLE.fullmatch(name))
            }
            if kept or tag != "meta":
                found.append((tag, kept))

        def handle_data(self, data: str) -> None:
            if with_words or self.cdata_elem in ("script", "style"):
                found.append(data)

    Reader().feed(text)
    return found


def markdown(text: str, with_words: bool, original: str) -> object:
    """Without the anchors that keep links alive, and the notes that CommonMark takes for code."""
    blocks = structure(re.sub(r'<a id="[^"]*"></a>', "", text))
    return text if with_words else [each for each in blocks if "code_block" not in each]


READINGS: dict[str, Reading] = {
    "po": po,
    "xliff": xliff,
    "yaml": locale,
    "json": values,
    "srt": cues,
    "vtt": cues,
    "html": page,
    "markdown": markdown,
}
