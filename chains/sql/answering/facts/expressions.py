"""What the SQL says of a result's columns: how each is computed, and how the rows are ordered."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from sqlglot import exp

from chains.text.characters import fold

_WRAPPERS = (exp.Alias, exp.Paren, exp.Cast, exp.Round, exp.Coalesce, exp.Filter, exp.Subquery)
_MAX_STEPS, _MAX_PARTS = 40, 2_000


class Expressions:
    """A query that did not parse says nothing."""

    def __init__(self, tree: exp.Expr | None, names: Sequence[str]) -> None:
        self.tree = tree or exp.Null()
        self._names = [fold(name) for name in names]
        # Inner queries come last, so their aliases win: an outer column refers to those.
        self._aliases = {fold(each.alias): each for each in self.tree.find_all(exp.Alias)}
        joined = (exp.SetOperation, exp.Subquery)
        nodes = self.tree.walk(prune=lambda node: not isinstance(node, joined))
        self.selects = [node for node in nodes if isinstance(node, exp.Select)]

    def of(self, index: int) -> exp.Expr:
        written = self.selects[0].expressions if self.selects else []
        if len(written) == len(self._names) and not any(each.is_star for each in written):
            return written[index]  # type: ignore[no-any-return]
        return exp.column(self._names[index])

    def core(self, node: exp.Expr) -> exp.Expr:
        """Less its rounding and casts, and followed through the aliases of inner queries."""
        for _ in range(_MAX_STEPS):
            if isinstance(node, _WRAPPERS):
                node = node.this
            elif isinstance(node, exp.Select) and node.expressions:
                node = node.expressions[0]
            elif defined := self._definition(node):
                node = defined
            else:
                break
        return node

    def scaled(self, node: exp.Expr) -> tuple[exp.Expr, Decimal]:
        """Its core without constant factors, and their product."""
        node = self.core(node)
        if isinstance(node, (exp.Mul, exp.Div)):
            left, right = self.core(node.left), self.core(node.right)
            if by := _constant(right):
                inner, factor = self.scaled(left)
                return inner, factor * by if isinstance(node, exp.Mul) else factor / by
            if isinstance(node, exp.Mul) and (by := _constant(left)):
                inner, factor = self.scaled(right)
                return inner, factor * by
        return node, Decimal(1)

    def parts(self, node: exp.Expr) -> list[exp.Expr]:
        """All that its value is made of. Conditions only choose rows, so they are left out."""

        def walk(top: exp.Expr, depth: int) -> Iterator[exp.Expr]:
            for part in top.walk(prune=lambda each: isinstance(each, (exp.Where, exp.Order))):
                yield part
                if depth and (defined := self._definition(part)):
                    yield from walk(defined, depth - 1)

        return list(islice(walk(node, 4), _MAX_PARTS))

    def is_grouped_by(self, index: int) -> bool:
        core = self.core(self.of(index))
        keys = (key for group in self.tree.find_all(exp.Group) for key in group.expressions)
        return any(self._place_of(key) == index or self.core(key) == core for key in keys)

    def differs_by_branch(self, index: int) -> bool:
        """As in a UNION that lists several measures in one column."""
        branches = [each.expressions for each in self.selects if len(each.expressions) > index]
        return len({self.core(each[index]).sql() for each in branches}) > 1

    @property
    def ordering(self) -> tuple[int, int] | None:
        """The column that the rows are ordered by, with 1 if the largest is first, or else -1."""
        if not (order := self.tree.args.get("order")):
            return None
        first = order.expressions[0]
        place = self._place_of(first.this)
        return None if place is None else (place, 1 if first.args.get("desc") else -1)

    @property
    def limit(self) -> Decimal | None:
        limit = self.tree.args.get("limit")
        count = limit and (limit.args.get("expression") or limit.args.get("count"))
        return _constant(count) if count else None

    def _place_of(self, key: exp.Expr) -> int | None:
        if place := _constant(key):
            return int(place) - 1
        if isinstance(key, exp.Column) and fold(key.name) in self._names:
            return self._names.index(fold(key.name))
        cores = [self.core(self.of(index)) for index in range(len(self._names))]
        return cores.index(core) if (core := self.core(key)) in cores else None

    def _definition(self, node: exp.Expr) -> exp.Expr | None:
        alias = self._aliases.get(fold(node.name)) if isinstance(node, exp.Column) else None
        # In `SUM(total) AS total`, the column is a stored one.
        return None if alias is None or node.find_ancestor(exp.Alias) is alias else alias.this


def _constant(node: exp.Expr) -> Decimal | None:
    is_number = isinstance(node, exp.Literal) and node.is_number
    return Decimal(node.name) if is_number else None
