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
        self._aliases: dict[str, exp.Expr] = {
            fold(each.alias): each for each in self.tree.find_all(exp.Alias)
        }
        for inner in self.tree.find_all(exp.CTE, exp.Subquery):
            # As in `WITH t(name, amount) AS (...)`.
            written = [each for select in _branches(inner.this)[:1] for each in select.expressions]
            self._aliases |= zip(map(fold, inner.alias_column_names), written, strict=False)
        self.selects = _branches(self.tree)
        self._written = self._select_list()

    def of(self, index: int) -> exp.Expr:
        return self._written[index] if self._written else exp.column(self._names[index])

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
        return len({each.sql() for each in self._in_branches(index)}) > 1

    def is_stacked(self, index: int) -> bool:
        """Whether a UNION lists aggregates in it, which may be of the same rows or of others."""
        cores = self._in_branches(index)
        return len(cores) > 1 and any(each.find(exp.AggFunc) for each in cores)

    def may_repeat(self, index: int) -> bool:
        """Whether one value may stand in several rows, as an order's does beside its items."""
        node = self.of(index)
        is_own = any(
            each.parent_select is node.parent_select for each in node.find_all(exp.AggFunc)
        )
        return not is_own and bool(self.tree.find(exp.Join) or node.find(exp.Subquery))

    def keeps_only_some(self, row_count: int) -> bool:
        """Whether rows or groups were left out for their place or their size."""
        ranks = self.tree.find_all(exp.RowNumber, exp.Rank, exp.DenseRank)
        limits = (_count_of(each) for each in self.tree.find_all(exp.Limit, exp.Fetch))
        return bool(
            self.tree.find(exp.Offset, exp.Having, exp.Qualify)
            or any(each.parent_select is not self.tree for each in ranks)
            or Decimal(row_count) in limits
        )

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
        return _count_of(limit) if limit else None

    def _select_list(self) -> list[exp.Expr]:
        """Under `SELECT * FROM (...)`, that of the inner query."""
        query, ctes = self.tree, {fold(c.alias): c.this for c in self.tree.find_all(exp.CTE)}
        for _ in range(_MAX_STEPS):
            if not (select := next(iter(_branches(query)), None)):
                break
            if not any(each.is_star for each in select.expressions):
                return select.expressions if len(select.expressions) == len(self._names) else []
            source = select.args.get("from_")
            if not source or select.args.get("joins") or len(select.expressions) > 1:
                break
            query = ctes.get(fold(source.this.name), source.this)
        return []

    def _in_branches(self, index: int) -> list[exp.Expr]:
        """What it is made of in each branch of the UNION that gives it, if one does."""
        own = self.core(self.of(index))
        for union in self.tree.find_all(exp.Union):
            lists = (each.expressions for each in _branches(union))
            for column in zip(*lists, strict=False):
                cores = list(map(self.core, column))
                if any(each is own for each in cores):
                    return cores
        return []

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
        if alias is None or node is alias or node.find_ancestor(exp.Alias) is alias:
            return None
        return alias.unalias()


def _branches(query: exp.Expr) -> list[exp.Select]:
    joined = (exp.SetOperation, exp.Subquery)
    nodes = query.walk(bfs=False, prune=lambda node: not isinstance(node, joined))
    return [node for node in nodes if isinstance(node, exp.Select)]


def _count_of(limit: exp.Expr) -> Decimal | None:
    count = limit.args.get("expression") or limit.args.get("count")
    return _constant(count) if count else None


def _constant(node: exp.Expr) -> Decimal | None:
    is_number = isinstance(node, exp.Literal) and node.is_number
    return Decimal(node.name) if is_number else None
