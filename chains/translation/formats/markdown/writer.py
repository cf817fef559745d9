"""Writes a translation as Markdown, and has the parser confirm that its markup is the source's."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from markdown_it import MarkdownIt

from chains.notices import Notice
from chains.translation.document.atoms import Atom, Kind, partners, text_atom
from chains.translation.document.passage import Passage, StructureError, Syntax
from chains.translation.formats.markdown.inline import EMPHASIS, LABELLED, inline_tokens

_BLOCKS = MarkdownIt("commonmark").enable("table").disable("inline")
_SPECIAL = "\\`*_[]<~"
# Matches up to the place where a backslash stops the line from starting a block.
_BLOCK_START = re.compile(
    r"""\d{1,9}(?=[.)](?:\s|$))
      | (?= [-+*](?:\s|$) | \#{1,6}(?:\s|$) | > | ``` | ~~~ | ::: | \$\$ | <[A-Za-z/!?]
          | [-=_*:|][-=_*:|\s]*+$ | \[[ xX]\] | \[! | \[[^\]]*+\]: )""",
    re.VERBOSE,
)
_UNESCAPED_PIPE = re.compile(r"(?<!\\)\|")
_CLOSING_HASHES = re.compile(r"(?<!\S)(?=#++$)")


@dataclass(frozen=True)
class Markdown(Syntax):
    definitions: dict[str, Any] = field(compare=False)
    in_cell: bool
    starts_line: bool

    shows_line_ends = False
    can_omit_outer_tags = False
    is_slow = True

    def write(self, passage: Passage, translated: list[Atom]) -> str:
        """Tries the least escaping first, so a clean translation is written as it came."""
        source = "".join(atom.bare for atom in passage.atoms)
        expected = self._markup_of(source)
        atoms = _with_labels(_with_space_outside_emphasis(translated))
        added = _added_specials(passage, atoms)
        # Even after a backslash, a new | can make the line a table's header.
        pipes = {} if self.in_cell or "|" in passage.prose else {ord("|"): "&#124;"}
        for escapes, padded in ((added, False), (added, True), (_SPECIAL + "!(&", True)):
            spellings = {ord(c): f"\\{c}" for c in escapes} | pipes | passage.spellings()
            candidate = self._escaped(_padded(atoms) if padded else atoms, spellings)
            bare = "".join(atom.bare for atom in candidate)
            if self._markup_of(bare) == expected and self._same_blocks(bare, source):
                return "".join(atom.raw for atom in candidate)
        raise StructureError(Notice("checks.markdown_changed", "changes the Markdown's structure"))

    def _escaped(self, atoms: list[Atom], spellings: dict[int, str]) -> list[Atom]:
        escaped = []
        for index, atom in enumerate(atoms):
            if atom.kind is not Kind.TEXT:
                escaped.append(atom)
                continue
            text = atom.bare.translate(spellings)
            before = atoms[index - 1] if index else None
            last = index == len(atoms) - 1
            if before.bare.endswith("\n") if before else self.starts_line:
                # Markup follows on the same line, so the line does not end with this text.
                runs_on = not last and "\n" not in atoms[index + 1].bare
                if start := _BLOCK_START.match(text + "x" * runs_on):
                    text = f"{text[: start.end()]}\\{text[start.end() :]}"
            elif before and before.value == "address" and text[0].isalnum():
                text = f" {text}"
            if self.in_cell:
                text = _UNESCAPED_PIPE.sub(r"\\|", text) + " " * (last and text.endswith("\\"))
            elif last and not self.starts_line:
                text = _CLOSING_HASHES.sub(r"\\", text)
            escaped.append(text_atom(text))
        return escaped

    def _markup_of(self, content: str) -> Counter[tuple[str, ...]]:
        return Counter(
            (token.type, token.content, str(token.attrs))
            for token in inline_tokens(content, self.definitions)
            if token.type not in ("text", "text_special", "softbreak")
        )

    def _same_blocks(self, content: str, source: str) -> bool:
        """Markup that moves to the start of a line, such as a <div>, can start a block."""
        if not self.starts_line or (content[0].isalpha() and "\n" not in content):
            return True
        blocks = _blocks_of(content)
        return blocks == _blocks_of("text") or blocks == _blocks_of(source)


def _blocks_of(content: str) -> list[str]:
    return [token.type for token in _BLOCKS.parse(content)]


def _added_specials(passage: Passage, translated: list[Atom]) -> str:
    """The characters with a meaning in Markdown that the reply has more of than the source."""
    before, after = (
        "".join(atom.bare for atom in atoms if atom.kind is Kind.TEXT)
        for atoms in (passage.atoms, translated)
    )
    added = {c for c in _SPECIAL if after.count(c) > before.count(c)}
    # A bare backslash would cancel the one that is put before the next character.
    return "".join(added | {"\\"}) if added or passage.spellings() else ""


def _is_emphasis(atom: Atom, kind: Kind) -> bool:
    return atom.kind is kind and atom.value in EMPHASIS


def _with_space_outside_emphasis(atoms: list[Atom]) -> list[Atom]:
    """`** bold **` is not bold."""
    return _moved_out(_moved_out(atoms, Kind.OPEN)[::-1], Kind.CLOSE)[::-1]


def _moved_out(atoms: list[Atom], kind: Kind) -> list[Atom]:
    moved: list[Atom] = []
    for atom in atoms:
        outside = len(moved)
        while outside and _is_emphasis(moved[outside - 1], kind):
            outside -= 1
        if outside < len(moved) and atom.kind is Kind.WRAP:
            moved.insert(outside, atom)
            continue
        if outside < len(moved) and atom.kind is Kind.TEXT:
            text = atom.bare.lstrip() if kind is Kind.OPEN else atom.bare.rstrip()
            if text != atom.bare and outside and not _is_spaced(moved[outside - 1], kind):
                moved.insert(outside, text_atom(" "))
            atom = text_atom(text)
        if atom.bare:
            moved.append(atom)
    return moved


def _is_spaced(neighbour: Atom, kind: Kind) -> bool:
    return neighbour.bare[-1 if kind is Kind.OPEN else 0].isspace()


def _padded(atoms: list[Atom]) -> list[Atom]:
    """`_重点_` and `**重点。**` are only emphasis if a space separates them from the next word."""
    padded = []
    for index, atom in enumerate(atoms):
        if _is_emphasis(atom, Kind.OPEN) and index and atoms[index - 1].bare[-1].isalnum():
            padded.append(text_atom(" "))
        padded.append(atom)
        following = atoms[index + 1].bare if index + 1 < len(atoms) else ""
        if _is_emphasis(atom, Kind.CLOSE) and following[:1].isalnum():
            padded.append(text_atom(" "))
    return padded


def _with_labels(atoms: list[Atom]) -> list[Atom]:
    """`[text]` finds its address by its text, so once translated it is `[译文][text]`."""
    pairs = partners(atoms)
    labelled = list(atoms)
    for index, atom in enumerate(atoms):
        if atom.value.startswith(LABELLED) and atom.bare.startswith("]"):
            label = atom.value.removeprefix(LABELLED)
            text = "".join(inner.bare for inner in atoms[pairs.get(index, index) + 1 : index])
            if " ".join(text.split()) != label:
                labelled[index] = atom._replace(raw=f"][{label}]", bare=f"][{label}]")
    return labelled
