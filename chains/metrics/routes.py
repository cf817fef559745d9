"""The way from one table to another by joins that give each row at most one partner."""

from collections.abc import Iterator, Sequence

from chains.database.catalog.schema import ForeignKey, Table
from chains.errors import InputError
from chains.knowledge.joins import Join
from chains.knowledge.known_schema import KnownSchema
from chains.text.characters import fold

Route = tuple[Join, ...]
_MAX_JOINS, _MAX_ROUTES, _CHOICES = 5, 20_000, 6


def route_to(
    target: Table, start: Table, via: Sequence[str] | None, schema: KnownSchema, name: str
) -> Route:
    """`name` is that of what is sought. A shorter route is no likelier to be the one meant."""
    allowed = None if via is None else set(map(fold, via))
    # A table's join to itself, as from a person to their manager, is followed only by name.
    inward = tuple(
        join
        for join in schema.joins.held_by(target.qualified_name)
        if join.key.target_table == join.table and allowed and _is_named(join, allowed)
    )
    if target.qualified_name == start.qualified_name:
        return inward
    distinct: dict[object, Route] = {}
    for goes_back in (False, True):
        for route in _routes(start, allowed, schema, goes_back=goes_back):
            if route[-1].key.target_table == target.qualified_name:
                distinct.setdefault(_keys_followed(route), route)
        if distinct:
            break
    if len(distinct) == 1:
        return next(iter(distinct.values())) + inward
    if distinct:
        ways = [", ".join(map(key_name, route)) for route in distinct.values()]
        raise InputError.of(
            "metrics.ambiguous_join",
            "{name} can be reached from {table} in more than one way. Choose from: {choices:; }.",
            name=name,
            table=start.qualified_name,
            choices=[f"{name} via {way}" for way in ways[:_CHOICES]],
        )
    raise InputError.of(
        "metrics.no_join",
        "A row of {table} has no single {name}, so its metrics cannot be split or narrowed by "
        "that. They can by what is in: {choices}.",
        name=name,
        table=start.qualified_name,
        choices=reachable(start, schema)[:20],
    )


def reachable(start: Table, schema: KnownSchema) -> list[str]:
    ends = (route[-1].key.target_table for route in _routes(start, None, schema, goes_back=False))
    return list(dict.fromkeys([start.qualified_name, *ends]))


def key_name(join: Join) -> str:
    return f"{join.table}.{'+'.join(join.key.columns)}"


def _is_named(join: Join, names: set[str]) -> bool:
    """By its whole key, or by any column of it."""
    own = (key_name(join), *(f"{join.table}.{column}" for column in join.key.columns))
    return not names.isdisjoint(map(fold, own))


def _routes(
    start: Table, allowed: set[str] | None, schema: KnownSchema, *, goes_back: bool
) -> Iterator[Route]:
    """The shortest first. If it `goes_back`, a one-to-one join is followed either way."""
    routes: list[Route] = [()]
    for route in routes:
        seen = [start.qualified_name, *(join.key.target_table for join in route)]
        onward = _joins_from(seen[-1], schema, goes_back) if len(route) < _MAX_JOINS else ()
        for join in onward:
            is_allowed = allowed is None or _is_named(join, allowed)
            if is_allowed and join.key.target_table not in seen:
                routes.append((*route, join))
                yield routes[-1]
        if len(routes) > _MAX_ROUTES:
            raise InputError.of(
                "metrics.too_many_routes",
                "Too many joins lead from {table} to try them all. Name some with `via`.",
                table=start.qualified_name,
            )


def _joins_from(name: str, schema: KnownSchema, goes_back: bool) -> Iterator[Join]:
    for join in schema.joins.held_by(name):
        # A guessed join to a family of shards names only the newest.
        if join.basis in ("declared", "stated") or (
            join.key.target_table not in schema.clutter.families
        ):
            yield join
    for other in schema.joins.neighbours(schema.tables[name]) if goes_back else ():
        for join in schema.joins.held_by(other.qualified_name):
            if join.is_one_to_one and join.key.target_table == name:
                back = ForeignKey(join.key.target_columns, join.table, join.key.columns)
                yield join._replace(table=name, key=back)


def _keys_followed(route: Route) -> tuple[tuple[str, frozenset[str]], ...]:
    """To leave a table by the key that entered it is only a longer way of following that key."""
    followed: list[tuple[str, frozenset[str]]] = []
    origins: dict[str, str] = {}
    for table, key, *_ in route:
        columns = key.columns
        if origins.keys() >= set(columns):
            table, columns = followed.pop()[0], tuple(origins[each] for each in columns)
        followed.append((table, frozenset(columns)))
        origins = dict(zip(key.target_columns, columns, strict=True))
    return tuple(followed)
