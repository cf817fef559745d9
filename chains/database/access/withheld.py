"""What a view keeps from its caller, for code that keeps it out of texts too. Never show it."""

import re
from dataclasses import replace

from chains.database.catalog.schema import Table
from chains.database.view import View
from chains.text.characters import fold

_AS_CODE = re.compile(r"(?<=\w[.(])\w+|(?<=[`\"])\w+|\b\w++(?=\s*[=<>*]|\.\w)")


def withholds_anything(view: View) -> bool:
    """By its settings, and without the server."""
    return view.is_of_role or any(view.rights_digest.split(":"))


async def cells_withheld(view: View) -> list[Table]:
    """Tables of `view.whole`: those that the role's filters limit, and its hidden columns."""
    shown = {table.qualified_name: table for table in (await view.catalog()).tables}
    scope, found = view.latest_scope, []
    for table in (await view.whole.catalog()).tables:
        if (own := shown.get(table.qualified_name)) is None:
            if scope and scope.why_closed(table.key) and not table.is_view:
                found.append(table)
        elif view.is_filtered(own):
            found.append(table)
        elif hidden := tuple(column for column in table.columns if column not in own.columns):
            found.append(replace(table, columns=hidden))
    return found


class HiddenNames:
    """The tables and columns that exist and that a view lacks, by its latest catalog."""

    def __init__(self, view: View) -> None:
        names = set(map(fold, view.withheld_names()))
        # Those that somebody chose to hide, and those that only went with them.
        chosen, self._concealed = set[str](), set[str]()
        scope = view.latest_scope
        for table in scope.schema.tables if scope else ():
            own = scope and scope.find(table.key)
            lacked = {fold(c.name) for c in table.columns if not (own and c in own.table.columns)}
            if own:
                names |= {f"{fold(table.name)}.{column}" for column in lacked}
                chosen |= lacked
                self._concealed |= lacked
            else:
                self._concealed.add(fold(table.name))
                if not (scope and scope.why_closed(table.key)):
                    chosen |= {fold(table.name), *(lacked if view.is_of_role else ())}
        self._words = {name for name in names if name.isalpha()}
        # An excluded table's column called "year" must not cost everybody a note on the year.
        self._in_notes = _Finder(names - (self._words - chosen))
        self._in_questions = _Finder(names - self._words)

    def are_in(self, text: str, *, is_question: bool = False) -> bool:
        """In a question, a name that is also a plain word counts only if it is written as code."""
        text, finder = fold(text), self._in_questions if is_question else self._in_notes
        return finder.finds(text) or not self._words.isdisjoint(_AS_CODE.findall(text))

    def may_be_read_by(self, sql: str) -> bool:
        """Even by a name that a visible table has too."""
        return not self._concealed.isdisjoint(re.findall(r"\w+", fold(sql)))


class _Finder:
    def __init__(self, names: set[str]) -> None:
        self._names = names
        # Other scripts have no spaces to find a name by.
        self._unspaced = [name for name in names if not re.fullmatch(r"\w+(\.\w+)?", name, re.A)]

    def finds(self, text: str) -> bool:
        bare = re.sub('["`]', "", text)
        words = (*re.findall(r"\w+", text, re.A), *re.findall(r"(?=\b(\w++\.\w++))", bare, re.A))
        return not self._names.isdisjoint(words) or any(name in bare for name in self._unspaced)
