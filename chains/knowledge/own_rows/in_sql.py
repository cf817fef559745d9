"""The values that SQL compares columns with."""

import re
from collections.abc import Callable, Iterator, Sequence

from sqlglot import exp

from chains.database.engines.dialect import Dialect
from chains.knowledge.own_rows.values import Citation, Place, Span, values_of
from chains.text.characters import fold

# From a column's name, and its table's if that is known, to the stored columns that it may be.
Resolve = Callable[[str, str], Sequence[Place]]

_LITERALS = (exp.Literal, exp.National, exp.RawString, exp.ByteString, exp.UnicodeString)
_TESTS = (exp.Predicate, exp.Where, exp.Having, exp.Qualify, exp.Join)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Case)
_PATTERNS = (exp.Like, exp.ILike)
# A literal within these is compared as it is written.
_WRAPPERS = (exp.Paren, exp.Cast, exp.Neg, exp.Introducer, exp.Any, exp.Array, exp.Tuple, exp.If)
_TEXT_TYPE = re.compile(r"(ARRAY<)?(TEXT|VARCHAR|BPCHAR)>?")
_FORMAT = re.compile(r"(%\w|\W|\d|[YMDH]{2,4}+|(year|month|week|day)s?|now)*+")


def tests_in(tree: exp.Expr, whole: Span, resolve: Resolve, dialect: Dialect) -> list[Citation]:
    """`whole` is the span of the text, which stands for a literal with no known position."""
    return list(_Query(tree, whole, resolve, dialect).tests())


class _Query:
    def __init__(self, tree: exp.Expr, whole: Span, resolve: Resolve, dialect: Dialect) -> None:
        self._tree = tree
        # The parser reads `ALL(ARRAY[...])` as a function. Its items are compared as those of ANY.
        for call in [each for each in tree.find_all(exp.Anonymous) if each.name.upper() == "ALL"]:
            call.replace(exp.Any(this=exp.Array(expressions=call.expressions)))
        self._whole = whole
        self._resolve = resolve
        self._tables = {fold(each.alias_or_name): each.name for each in tree.find_all(exp.Table)}
        self._aliases = {fold(each.alias): each.this for each in tree.find_all(exp.Alias)}
        self._literals: list[exp.Expr] = list(tree.find_all(*_LITERALS))
        if dialect.reads_unknown_quoted_name_as_text:
            self._literals += (each for each in tree.find_all(exp.Column) if self._is_text(each))

    def tests(self) -> Iterator[Citation]:
        tested = [(literal, _test_around(literal)) for literal in self._literals]
        labels = {literal.name for literal, test in tested if test is None}
        for literal, test in tested:
            if test and (found := self._cite(literal, test, labels)):
                yield found

    def _cite(self, literal: exp.Expr, test: exp.Expr, labels: set[str]) -> Citation | None:
        text = "-" * isinstance(literal.parent, exp.Neg) + literal.name
        sides = [test.this] if isinstance(test, exp.Case) else list(test.iter_expressions())
        sides = [side for side in sides if self._has_column(side)]
        subject = self._subject(literal, test, sides[0]) if len(sides) == 1 else None
        column = _unwrapped(subject, exp.Cast, exp.Coalesce, exp.Paren, exp.Collate)
        if stored := self._stored(column):
            values = values_of(stored, text, is_pattern=isinstance(test, _PATTERNS))
        elif literal.is_number or _FORMAT.fullmatch(text) or text in labels:
            return None
        elif stored := self._stored(subject := _unwrapped(subject, exp.Lower, exp.Upper)):
            values = values_of(stored, text, is_pattern=True)
        else:
            # What is compared is made from the columns, so the text may be a part of a cell.
            places = [place for side in sides for place in self._places(side)]
            values = values_of(places or self._places(self._tree), f"%{text}%", is_pattern=True)
            subject = _unwrapped(subject, exp.Lower, exp.Upper, exp.Trim)
        start, end = _span(literal) or self._whole
        subject = _without_text_casts(subject)
        is_plain = (
            _is_compared_as_written(literal, test)
            and (start, end) != self._whole
            and isinstance(subject, exp.Column)
            and bool(self._stored(subject))
            and fold(subject.name) not in self._aliases
            and not isinstance(test.parent, exp.Escape)
        )
        column_span = _span(subject) if subject else None
        return Citation(start, end, values, "test", is_plain, column_span) if values else None

    def _subject(self, literal: exp.Expr, test: exp.Expr, side: exp.Expr) -> exp.Expr | None:
        """What the literal, as it is written, is to equal or match."""
        outer = literal.parent
        if isinstance(side, exp.Tuple) and isinstance(outer, exp.Tuple):
            side = next(iter(side.expressions[literal.index :]), side)
        while outer is not test and isinstance(outer, _WRAPPERS):
            outer = outer.parent
        is_compared = outer is test and isinstance(test, (*_EQUALITIES, *_PATTERNS))
        return self._renamed(side) if is_compared else None

    def _stored(self, column: exp.Expr | None) -> Sequence[Place]:
        if not isinstance(column, exp.Column):
            return ()
        return self._resolve(column.name, self._tables.get(fold(column.table), column.table))

    def _renamed(self, node: exp.Expr) -> exp.Expr:
        node = node.unnest()
        is_alias = isinstance(node, exp.Column) and not self._stored(node)
        return self._aliases.get(fold(node.name), node) if is_alias else node

    def _places(self, node: exp.Expr) -> list[Place]:
        columns = (self._renamed(each) for each in node.find_all(exp.Column))
        return [p for each in columns for c in each.find_all(exp.Column) for p in self._stored(c)]

    def _has_column(self, node: exp.Expr) -> bool:
        return any(column not in self._literals for column in node.find_all(exp.Column))

    def _is_text(self, column: exp.Column) -> bool:
        is_bare = not column.table and column.this.args.get("quoted")
        return bool(is_bare) and self._renamed(column) is column and not self._stored(column)


def _span(node: exp.Expr) -> Span | None:
    first, last = (node.parts[0], node.parts[-1]) if isinstance(node, exp.Column) else (node, node)
    is_known = "start" in first.meta and "end" in last.meta
    return (first.meta["start"], last.meta["end"] + 1) if is_known else None


def _is_text_cast(node: exp.Expr | None) -> bool:
    """A server's own account of a view is full of these, which change no comparison."""
    return isinstance(node, exp.Cast) and bool(_TEXT_TYPE.fullmatch(node.to.sql()))


def _without_text_casts(node: exp.Expr | None) -> exp.Expr | None:
    while node and (_is_text_cast(node) or isinstance(node, exp.Paren)):
        node = node.this
    return node


def _is_compared_as_written(literal: exp.Expr, test: exp.Expr) -> bool:
    outer = literal.parent
    while outer and outer is not test:
        if not (
            _is_text_cast(outer) or isinstance(outer, exp.Paren | exp.Any | exp.Array | exp.If)
        ):
            return False
        outer = outer.parent
    return True


def _unwrapped(node: exp.Expr | None, *wrappers: type[exp.Expr]) -> exp.Expr | None:
    while isinstance(node, wrappers):
        node = node.this
    return node


def _test_around(literal: exp.Expr) -> exp.Expr | None:
    """None for what a query only gives out, such as a label."""
    node = literal
    while parent := node.parent:
        if isinstance(parent, exp.If) and node.arg_key == "this":
            case = parent.parent
            return case if isinstance(case, exp.Case) and case.this else node
        if isinstance(parent, exp.Values | exp.Select):
            # Rows that are written out are there to be compared with some column.
            return None if parent.args.get("from_") else parent
        is_default = isinstance(parent, exp.Coalesce) and node.arg_key != "this"
        if is_default or isinstance(parent, exp.If | exp.Case):
            return None
        if isinstance(parent, _TESTS) and not isinstance(parent, exp.Any):
            return parent
        node = parent
    return None
