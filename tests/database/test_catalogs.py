"""Names of the form catalog.schema.table, in queries and in the operator's entries."""

from contextlib import closing

import duckdb
import pytest

from chains.caller import RoleScope
from chains.database import Column, Table
from chains.database.access import listings
from chains.database.access.row_filters.policy import FaultyRowFilterError, RowPolicy
from chains.database.access.scope import Scope, ScopeRules, UnmatchedHiddenColumnError
from chains.database.engines import dialect_named
from chains.database.engines.base import Schema
from chains.database.guard.admission import admit
from chains.database.guard.parsing import parse
from chains.database.limits import QueryLimits
from chains.errors import QueryRefusedError
from tests.database.helpers import default_schema, on, outcome, own_catalog
from tests.database.row_filters.shop import member

with_catalogs = on("postgresql", "duckdb")


def full_schema(engine, url):
    return f"{own_catalog(engine, url)}.{default_schema(engine, url)}"


async def names(database):
    return {table.qualified_name for table in (await database.catalog()).tables}


@with_catalogs
async def test_a_query_may_name_its_own_catalog(engine, office, opened):
    own, database = full_schema(engine, office), opened(office, hidden_columns=["salary"])
    quoted = '"' + own.replace(".", '" . "') + '"'
    for prefix in (own, own.upper(), quoted):
        sql = f"SELECT {prefix}.staff.name FROM {prefix}.staff WHERE id = 1"
        assert await outcome(database, sql) == [["Ann"]]
        assert len(await outcome(database, f"DESCRIBE {prefix}.teams")) == 2
        assert ["teams"] in await outcome(database, f"SHOW TABLES FROM {prefix}")
    assert await outcome(database, f"SELECT {own}.staff.id FROM staff WHERE id = 1") == [[1]]
    assert await outcome(database, f"SELECT name FROM {own}.names WHERE id = 1") == [["Ann"]]


@with_catalogs
async def test_its_own_catalog_gets_round_no_scope_or_filter(engine, office, opened):
    own = full_schema(engine, office)
    database = opened(office, exclude_tables=["vault"], hidden_columns=["staff.salary"])
    for sql in (
        "SELECT passcode FROM @.vault",
        "SELECT salary FROM @.staff",
        "SELECT @.staff.salary FROM @.staff",
        "SELECT @.staff.* FROM staff",
        "SELECT * FROM @.staff",
        "SELECT @.staff FROM staff" if engine == "duckdb" else "SELECT staff FROM @.staff",
        "WITH vault AS (SELECT 1) SELECT * FROM @.vault",
        "DESCRIBE @.vault",
    ):
        assert isinstance(await outcome(database, sql.replace("@", own)), QueryRefusedError), sql
    with member({"staff": "team_id = :team"}, {"team": 2}, open_tables=("*",)):
        for sql in (
            "SELECT name FROM @.staff",
            "SELECT @.staff.name FROM @.staff",
            "WITH staff AS (SELECT 1) SELECT name FROM @.staff",
        ):
            assert await outcome(database, sql.replace("@", own)) == [["王芳"]], sql


async def test_another_catalog_is_never_taken_for_its_own(engine, office, opened):
    """With a filter, the server never sees the name, and so could not refuse it."""
    database, schema = opened(office), default_schema(engine, office)
    with member({"staff": "team_id = :team"}, {"team": 2}, open_tables=("*",)):
        for catalog in ("other", "system", "temp", database.dialect.quote_mark * 2):
            for command in ("SELECT name FROM", "DESCRIBE"):
                sql = f"{command} {catalog}.{schema}.staff"
                assert isinstance(await outcome(database, sql), QueryRefusedError), sql
        sql = f"SELECT other.{schema}.staff.name FROM staff"
        assert not isinstance(await outcome(database, sql), list)


@on("postgresql")
async def test_a_function_of_another_catalog_is_not_a_built_in(office, opened):
    refusal = await outcome(opened(office), "SELECT other.pg_catalog.lower('A')")
    assert refusal.args[0].params["name"] == "other.pg_catalog.lower"


@with_catalogs
async def test_an_entry_may_name_the_catalog(engine, create, opened):
    tables = ("staff", "staff_2024", "vault", "vault_bak", "teams")
    url = create(
        engine,
        *(f"CREATE TABLE {name} AS SELECT 1 AS id, 'a' AS region, 9 AS pay" for name in tables),
        "INSERT INTO teams VALUES (2, 'b', 9)",
    )
    own = full_schema(engine, url)
    catalog, schema = own.split(".")
    database = opened(
        url,
        tables=[f"{catalog}.*.*"],
        exclude_tables=[f"{own}.vault"],
        hidden_columns=[f"*.{schema}.staff.pay"],
    )
    assert await names(database) == {"staff", "staff_2024", "teams"}
    assert isinstance(await outcome(database, "SELECT pay FROM staff_2024"), QueryRefusedError)
    with member({f"{own}.teams": "teams.region = :region"}, {"region": "b"}):
        assert await outcome(database, "SELECT id FROM teams") == [[2]]

    # Neither another catalog, nor an entry that only begins like this one, matches a table.
    assert not await names(opened(url, tables=[f"other.{schema}.*", f"{catalog}*", f"{catalog}.*"]))
    with pytest.raises(UnmatchedHiddenColumnError):
        await opened(url, hidden_columns=[f"other.{schema}.staff.pay"]).catalog()
    with member({f"other.{schema}.teams": "id = 1"}), pytest.raises(FaultyRowFilterError):
        await database.catalog()


class TwoCatalogs:
    """No engine lists a second catalog yet, so this is a DuckDB with one attached."""

    dialect = dialect_named("duckdb")

    def __init__(self, connection):
        self._connection = connection
        connection.execute("ATTACH ':memory:' AS \"the lake\"")
        columns = tuple(Column(name, "INTEGER", "integer") for name in ("id", "pay"))
        tables = [
            Table(name, columns, "main", catalog=catalog)
            for catalog in ("", "the lake")
            for name in ("staff", "staff_2024")
        ]
        for table in tables:
            first = 10 if table.catalog else 0
            rows = f"SELECT range AS id, 9 AS pay FROM range({first}, {first + 2})"
            connection.execute(f"CREATE TABLE {self.dialect.quote_table(table)} AS {rows}")
        bare = frozenset(table.key for table in tables if not table.catalog)
        self.schema = Schema(tables, bare, cte_reach="earlier", catalog="memory")

    def validate(self, statement):
        self._connection.execute(f"DESCRIBE {statement.text}")

    def visible(self, **rules):
        scope = Scope(self.schema, ScopeRules(**rules))
        return {
            table.qualified_name: [column.name for column in table.columns]
            for table in scope.catalog.tables
        }

    def ids(self, table, filters):
        role = RoleScope(row_filters=tuple(filters.items()), open_tables=("*",))
        policy = RowPolicy(self, self.dialect, self.schema, role)
        query = parse(f"SELECT {table}.id FROM {table} ORDER BY 1", self.dialect)
        admitted = admit(query, self.dialect, Scope(self.schema, policy=policy), frozenset())
        rows = self._connection.execute(policy.apply(admitted, {}, "open").text).fetchall()
        return [number for (number,) in rows]


@pytest.fixture
def two():
    with closing(duckdb.connect()) as connection:
        yield TwoCatalogs(connection)


def test_scope_tells_two_catalogs_apart(two):
    lake = {"the lake.main.staff", "the lake.main.staff_2024"}
    for entry in ("staff*", "main.*", "memory.main.*", "memory.*.*"):
        assert two.visible(tables=(entry,)).keys() == {"staff", "staff_2024"}, entry
    assert two.visible(tables=("the lake.*",)).keys() == lake
    assert two.visible(tables=("*",)).keys() == {"staff", "staff_2024", *lake}
    assert two.visible(exclude_tables=("the lake.main.staff",)).keys() == {"staff", "staff_2024"}
    hiding = two.visible(hidden_columns=("the lake.main.staff.pay",))
    assert {name for name, columns in hiding.items() if columns == ["id"]} == lake
    assert all(columns == ["id"] for columns in two.visible(hidden_columns=("staff.pay",)).values())
    shown = listings.answer("SHOW DATABASES", two.dialect, Scope(two.schema), QueryLimits())
    assert shown.rows == [["main"], ["the lake.main"]]


def test_row_filters_tell_two_catalogs_apart(two):
    on_lake = {"the lake.main.staff": "id % 2 = 1"}
    assert two.ids('"the lake".main.staff', on_lake) == [11]
    assert two.ids('"the lake".main.staff_2024', on_lake) == [11]
    assert two.ids("memory.main.staff", on_lake) == [0, 1]
    assert two.ids('"the lake".main.staff', {"staff": "id % 2 = 1"}) == [11]
    assert two.ids("main.staff", {"staff": "id % 2 = 1"}) == [1]
