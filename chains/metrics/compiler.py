"""A request as one query: each part is aggregated alone, and then they are put side by side."""

import re
from collections.abc import Sequence

from sqlglot import exp

from chains.database import own_queries
from chains.errors import InputError
from chains.knowledge.file.definitions import loosely, meanings
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.metrics.definitions import Aggregate, Definitions, Formula, Source
from chains.metrics.names import Namespace
from chains.metrics.parts import Clocks, Part
from chains.metrics.rows import grouped
from chains.metrics.schemas import MeasureRequest, NamedMetric
from chains.metrics.timeline import Timeline

_MAX_READS = 24
_DIRECTION = re.compile(r"(?P<minus>-)?\+?(?P<name>.+?)(?:\s+(?:asc|(?P<desc>desc)))?", re.I | re.S)


class Plan:
    """Making one checks every name. `columns` are those of the result, the keys first."""

    def __init__(self, request: MeasureRequest, database: OpenDatabase) -> None:
        self.request, self.schema = request, database.schema
        self.timeline = Timeline(request, self.schema.knowledge.calendar, database.view.today())
        given = [each for each in request.metrics if isinstance(each, NamedMetric)]
        self._definitions = Definitions(database, given)
        typed = [each if isinstance(each, str) else each.name for each in request.metrics]
        formulas = list(map(self._definitions.metric, typed))
        self._parts: dict[tuple[Source, bool], Part] = {}
        self._names = Namespace(self.schema.dialect)
        self.columns = self._key_names(self._part(formulas[0].aggregates[0], is_before=False))
        self.key_count = len(self.columns)
        self._keys = list(map(self._names.new, self.columns))
        self._values: list[exp.Expr] = [exp.Column(this=each.copy()) for each in self._keys]
        for formula in formulas:
            self._add(formula)
        if len(set(map(loosely, self.columns))) < len(self.columns):
            raise InputError.of(
                "metrics.same_name",
                "Two columns of the result would have one name: {names}.",
                names=self.columns,
            )
        # Places in `columns`, each with whether the largest comes first.
        self.order = list(map(self._sort_key, request.order))

    @property
    def parts(self) -> list[Part]:
        return list(self._parts.values())

    def query(self, clocks: Clocks) -> exp.Select:
        """Without its limit."""
        tables = Namespace(self.schema.dialect, (t.name for t in self.schema.tables.values()))
        ctes: dict[exp.Identifier, exp.Query] = {}
        names = []
        for part in self.parts:
            title, listed = part.rows.table.name + "_before" * part.is_before, None
            if part.lists_periods(self.timeline):
                listed = tables.new(f"periods_of_{title}")
                ctes[listed] = part.periods(self.timeline, clocks)
            names.append(tables.new(f"from_{title}"))
            ctes[names[-1]] = part.query(self._keys, self.timeline, clocks, listed)
        if names[1:]:
            combined = self._side_by_side(names)
            names.append(tables.new("combined"))
            ctes[names[-1]] = combined
        values = [each.copy() for each in self._values]
        titles = Namespace(self.schema.dialect)
        query = exp.select(*map(_titled, values, map(titles.new, self.columns)))
        query.from_(exp.Table(this=names[-1].copy()), copy=False)
        chosen = [place for place, _ in self.order]
        rest = [(place, False) for place in range(self.key_count) if place not in chosen]
        # A series reads best in the order of time.
        rest.sort(key=lambda each: not (self.timeline.grain and each[0] == self.key_count - 1))
        for place, is_descending in [*self.order, *rest] if self.key_count else ():
            value = exp.Paren(this=values[place].copy())
            for column in value.find_all(exp.Column):
                column.set("table", names[-1].copy())
            ordered = exp.Ordered(this=grouped(value.this), desc=is_descending or None)
            query.order_by(ordered, copy=False)
        for name, body in ctes.items():
            query.with_(exp.TableAlias(this=name.copy()), as_=body, copy=False)
        return query

    def _key_names(self, part: Part) -> list[str]:
        """A column keeps its table's name only where it must."""
        short = [each.name for each in part.keys]
        pairs = zip(short, self.request.by, strict=True)
        taken = [*short, *["period"] * bool(self.timeline.grain)]
        names = [name if taken.count(name) == 1 else typed for name, typed in pairs]
        return names + taken[len(short) :]

    def _add(self, formula: Formula) -> None:
        if cut := sorted(filter(self.timeline.cuts_into, formula.grains)):
            raise InputError.of(
                "metrics.too_fine",
                "{name} is given only for whole periods of the grain `{grain}`.",
                name=formula.name,
                grain=cut[0],
            )
        self.columns.append(formula.name)
        self._values.append(self._value(formula, is_before=False))
        if self.timeline.step is not None:
            now, before = (
                grouped(self._value(formula, is_before=each, is_operand=True))
                for each in (False, True)
            )
            self.columns += [f"{formula.name}_before", f"{formula.name}_change"]
            self._values.append(self._value(formula, is_before=True))
            self._values.append(exp.Sub(this=now, expression=before))

    def _value(self, formula: Formula, *, is_before: bool, is_operand: bool = False) -> exp.Expr:
        def filled(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Placeholder):
                return node
            aggregate = formula.aggregates[int(node.name)]
            column = self._column(aggregate, is_before=is_before)
            user = node.parent
            while isinstance(user, exp.Paren):
                user = user.parent
            is_used = is_operand or (formula.is_of_metrics and user is not None)
            is_term = is_used or isinstance(user, exp.Add | exp.Sub)
            is_zero = aggregate.is_zero_in_formula if is_term else aggregate.is_zero_alone
            # A definition that looks for NULL must meet it.
            is_zero &= not isinstance(user, exp.Coalesce | exp.Is) or aggregate.is_zero_alone
            return exp.func("COALESCE", column, exp.Literal.number(0)) if is_zero else column

        return formula.tree.transform(filled)

    def _column(self, aggregate: Aggregate, *, is_before: bool) -> exp.Column:
        part = self._part(aggregate, is_before=is_before)
        call = part.rows.own(aggregate.call)
        name = next((name for name, other in part.calls.items() if other == call), None)
        if name is None:
            name = self._names.new(aggregate.metric + "_before" * is_before)
            part.calls[name] = call
        return exp.Column(this=name.copy())

    def _part(self, aggregate: Aggregate, *, is_before: bool) -> Part:
        key = aggregate.source, is_before
        if key not in self._parts:
            if len(self._parts) == _MAX_READS:
                raise InputError.of(
                    "metrics.too_many_reads",
                    "These metrics need over {most} reads of their tables. Ask for fewer at once.",
                    most=_MAX_READS,
                )
            self._parts[key] = Part(
                aggregate,
                self.request,
                self._definitions,
                self.schema,
                needs_time=self.timeline.is_used,
                is_before=is_before,
            )
        return self._parts[key]

    def _side_by_side(self, names: Sequence[exp.Identifier]) -> exp.Select:
        """Stacked and grouped, since MySQL has no FULL JOIN and no join matches a NULL key."""
        owners = {
            column: name
            for part, name in zip(self.parts, names, strict=True)
            for column in part.calls
        }

        def line(name: exp.Identifier, *, is_first: bool) -> exp.Select:
            query = exp.select(*(exp.column(key.copy(), name.copy()) for key in self._keys))
            query.from_(exp.Table(this=name.copy()), copy=False)
            # PostgreSQL takes a column of two bare NULLs for text, so these get their types.
            joined = names[1:] if is_first and (names[2:] or not self._keys) else []
            for other in joined:
                on = exp.false() if self._keys else exp.true()
                query.join(exp.Table(this=other.copy()), on=on, join_type="left", copy=False)
            for column, owner in owners.items():
                is_here = owner == name or owner in joined
                value = exp.column(column.copy(), owner.copy()) if is_here else exp.null()
                query.select(_titled(value, column), copy=False)
            return query

        if not self._keys:
            return line(names[0], is_first=True)
        stack = own_queries.union_all(*(line(each, is_first=each is names[0]) for each in names))
        keys = [exp.Column(this=each.copy()) for each in self._keys]
        values = (_titled(exp.Max(this=exp.Column(this=each.copy())), each) for each in owners)
        return exp.select(*keys, *values).from_(stack.subquery("stacked")).group_by(*keys)

    def _sort_key(self, typed: str) -> tuple[int, bool]:
        found = _DIRECTION.fullmatch(typed)
        assert found
        knowledge, name = self.schema.knowledge, found["name"]
        spellings = [name, name.rpartition(".")[2]]
        spellings += meanings(name, knowledge.metrics) + meanings(name, knowledge.dimensions)
        titles = list(map(loosely, self.columns))
        for each in map(loosely, spellings):
            if each in titles:
                return titles.index(each), bool(found["minus"] or found["desc"])
        raise InputError.of(
            "metrics.unknown_order",
            "The result has no column {name!r} to order by. It has: {choices}.",
            name=name[:80],
            choices=self.columns,
        )


def _titled(value: exp.Expr, title: exp.Identifier) -> exp.Expr:
    is_so_named = isinstance(value, exp.Column) and value.name == title.name
    return value if is_so_named else exp.Alias(this=value, alias=title.copy())
