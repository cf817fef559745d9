"""What a column's codes stand for, by its comment or a dictionary, and which mark deletion."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from chains.database.catalog.references import name_words
from chains.database.catalog.schema import Column, Table
from chains.knowledge.literals import literal
from chains.knowledge.profile.facts import ColumnProfile, Profiles
from chains.text.characters import narrow

Codes = Mapping[str, str]

# As in "1 unpaid, 2 shipped", "0->待付款；1->待发货" or "（M目录 C菜单）".
_CODE = re.compile(
    r"""(?: ^ | (?<=[\s,;:(、/|]) | (?<=[^\x00-\x7f])(?=\d\s*[-=:]) ) '?
    (?: (?P<number>-?\d{1,4})(?![\d%]|\.\d) '? \s*(?:[-=]>|[-=:.、]|表示|代表|为)?
      | (?P<word>[A-Z]{1,2}) '? (?:\s*(?:[-=]>|[-=:])|(?=[^\x00-\x7f])) )
    \s*(?=[^\s,;()])""",
    re.VERBOSE,
)
_DELETION_NAME = re.compile(
    r"(is_?|f_?)?(del|delete|deleted|removed)(_?(flag|flg|status|state|mark|ind|at|time|date|on))?"
    r"|(是否|已)?删除(标志|标记|标识|状态|时间)?",
    re.IGNORECASE,
)
_DELETION_COMMENT = re.compile(r"逻辑删除|软删除|是否删除|删除(标[志记识]|状态)|soft.?delet", re.I)
_LIVE_LABEL = re.compile(
    r"未删|(?<![不非])(存在|正常|有效)|^否|^no\b|\b(not |un)deleted"
    r"|(?<!not )\b(active|normal|a?live|false)\b",
    re.IGNORECASE,
)
_DICTIONARY = re.compile(
    r"dict|lookup|enum|code_?(list|table|value|item)|sys_?code|字典|码表", re.I
)
# For each part that a column plays, its names from the surest down.
_ROLES = {
    "kind": (
        r"(\w+_)?(type|kind|category|group)(_?(code|key|id))?|\w*(类型|分类|类别)",
        r"dict_?(id|code)",
    ),
    "label": (
        r"(\w+_)?(label|text|meaning)|\w*标签",
        r"(item|data)_?name",
        r"(\w+_)?name|\w*名称",
        r"(\w+_)?desc\w*",
    ),
    "code": (
        r"(\w+_)?(value|val)|\w*值",
        r"(item|data|lookup)_?(code|key)",
        r"(\w+_)?(code|key)|\w*(编码|代码)",
    ),
}


class DictionaryColumns(NamedTuple):
    """The columns of a dictionary table. A table that only names the kinds has no `code`."""

    kind: str
    code: str
    label: str


def dictionary_columns(table: Table) -> DictionaryColumns | None:
    if not _DICTIONARY.search(table.name):
        return None
    found: dict[str, str] = {}
    for role in _ROLES:
        free = [each.name for each in table.columns if each.name not in found.values()]
        for names in _ROLES[role]:
            if hits := [name for name in free if re.fullmatch(names, name, re.IGNORECASE)]:
                found[role] = hits[0]
                break
    if "kind" not in found or "label" not in found:
        return None
    return DictionaryColumns(found["kind"], found.get("code", ""), found["label"])


@lru_cache(maxsize=20_000)
def codes_in(comment: str) -> Codes:
    """Empty unless there are two or more: one number in a comment is likelier to be a quantity."""
    text = narrow(comment)
    marks: list[re.Match[str]] = []
    for mark in _CODE.finditer(text):
        if not marks or mark.start() > marks[-1].end():
            marks.append(mark)
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    codes = {
        mark["number"] or mark["word"]: re.split(r"[,;()。]", text[mark.end() : end])[0].strip(
            " 、/|"
        )
        for mark, end in zip(marks, ends, strict=False)
    }
    return codes if len(codes) > 1 else {}


class _Kind(NamedTuple):
    key: str
    name: str
    codes: Codes


class Dictionary:
    """The kinds of code in a database's dictionary tables, and the columns that each explains."""

    def __init__(self, profiles: Profiles) -> None:
        names = {k: v for each in profiles.values() for k, v in each.kind_names.items()}
        self._by_clue: dict[object, list[_Kind]] = defaultdict(list)
        for profile in profiles.values():
            for key, codes in profile.codes.items():
                kind = _Kind(*names.get(key, (key, "")), codes)
                clues = {kind.key.lower(), kind.name, name_words(kind.key)[-1:], *codes.items()}
                for clue in clues - {"", ()} if key else ():
                    self._by_clue[clue].append(kind)

    def __bool__(self) -> bool:
        return bool(self._by_clue)

    def codes_for(self, table: Table, column: Column, seen: ColumnProfile) -> Codes:
        if column.type not in ("integer", "text") or (
            seen.values and not seen.is_listed and len(seen.values) > 2
        ):
            return {}
        own, held = codes_in(column.comment), {str(value) for value in seen.values} - {""}
        heading = re.split(r"[\s(:;,]", narrow(column.comment))[0]
        words = name_words(column.name)
        around = {*name_words(table.name), *words}

        def named(clues: Iterable[object]) -> Iterable[_Kind]:
            return (kind for clue in clues for kind in self._by_clue.get(clue, ())[:50])

        def is_its_name(kind: _Kind) -> bool:
            # The first word of a longer key is often a module's prefix.
            key = name_words(kind.key)
            return around.issuperset(key[len(key) > 2 :])

        def agreement(kind: _Kind) -> float:
            return len(own.items() & kind.codes.items()) / len(own) if own else 1

        rivals = [
            *named(re.findall(r"[a-z]+(?:_[a-z]+)+", column.comment.lower())),
            *sorted(filter(is_its_name, named([words[-1:]])), key=lambda kind: -len(kind.key)),
            *named([heading]),
            *(kind for kind in named(own.items()) if len(own) > 2),
        ]
        fitting = (
            k for k in rivals if agreement(k) > 0.6 and 2 * len(held - set(k.codes)) <= len(held)
        )
        return next((kind.codes for kind in fitting), {})


def is_deletion_flag(column: Column) -> bool:
    return bool(_DELETION_NAME.fullmatch(column.name) or _DELETION_COMMENT.search(column.comment))


def live_rows(column: Column, codes: Codes, seen: ColumnProfile) -> str:
    """The test, after the flag's name, that rows which are not deleted pass. Empty if unknown."""
    held = [str(value) for value in (*seen.values, seen.low) if value is not None]
    # Where no row has NULL, live ones have some other mark, such as a date in 1970.
    unset = "IS NULL" if column.nullable and (seen.has_null or not held) else ""
    if column.type in ("date", "datetime"):
        return unset
    live = [code for code, label in codes.items() if _LIVE_LABEL.search(label)]
    if column.type == "boolean":
        return "IS TRUE" if live == ["1"] else "IS NOT TRUE"
    live += (value for value in held if value.lower() in ("0", "n", "no", "false", "否"))
    if seen.has_null and set(live).isdisjoint(held) and (live or column.type == "integer"):
        return "IS NULL"
    if column.type != "integer":
        return f"= {literal(live[0])}" if live else ""
    if numbers := [code for code in live if code.lstrip("-").isdigit()]:
        return f"= {numbers[0]}"
    if unset and re.search(r"(at|time|date|on)$", column.name, re.IGNORECASE):
        return unset
    return "= 0" if "0" in codes or not (codes or seen.values[1:]) else ""
