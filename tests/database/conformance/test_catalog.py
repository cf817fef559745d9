"""Tables, columns, keys and comments, and how changes to them are seen."""

from chains.database import Column, ForeignKey
from chains.database.engines import dialect_named
from chains.errors import QueryFailedError
from tests.database.helpers import on, outcome, refreshed
from tests.support.database_servers import run_sql

KEYS = "PRIMARY KEY (b, a), FOREIGN KEY (b, a) REFERENCES parent (y, x)"
COMMENTED = [
    f"CREATE TABLE child (a INT, b INT, price DECIMAL(8,2), {KEYS})",
    "COMMENT ON TABLE child IS '100% 明细'",
    "COMMENT ON COLUMN child.price IS '单价, net'",
]
CHILD = {
    "mysql": [
        f"CREATE TABLE child (a INT, b INT, price DECIMAL(8,2) COMMENT '单价, net', {KEYS})"
        " COMMENT '100% 明细'"
    ],
    "postgresql": [
        f"CREATE TABLE child (a INT, gone INT, b INT, price DECIMAL(8,2), {KEYS})",
        "ALTER TABLE child DROP COLUMN gone",
        "COMMENT ON TABLE child IS '100% 明细'",
        "COMMENT ON COLUMN child.price IS '单价, net'",
    ],
    "sqlite": [
        f"CREATE TABLE child ( -- 100% 明细\n a INT, b INT,\n"
        f" price DECIMAL(8,2), -- 单价, net\n {KEYS})"
    ],
}


async def test_tables_views_comments_keys_and_types(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE parent (x INT, y INT, PRIMARY KEY (y, x))",
        *CHILD.get(engine, COMMENTED),
        "CREATE VIEW prices AS SELECT price FROM child",
    )
    child, parent, prices = (await opened(url).catalog()).tables
    assert (child.qualified_name, child.comment, child.is_view) == ("child", "100% 明细", False)
    declared = {"mysql": "decimal", "postgresql": "numeric"}.get(engine, "DECIMAL")
    assert child.columns[2] == Column("price", f"{declared}(8,2)", "decimal", True, "单价, net")
    assert [(each.name, each.type, each.nullable) for each in child.columns[:2]] == [
        ("a", "integer", False),
        ("b", "integer", False),
    ]
    assert child.primary_key == ("b", "a")
    assert child.foreign_keys == (ForeignKey(("b", "a"), "parent", ("y", "x")),)
    assert (parent.comment, parent.foreign_keys) == ("", ())
    assert (prices.is_view, prices.comment, prices.columns[0].type) == (True, "", "decimal")


async def test_the_catalog_is_one_object_until_the_schema_changes(engine, create, opened):
    url = create(engine, "CREATE TABLE t (a INT)")
    database = opened(url)
    catalog = await database.catalog()
    run_sql(url, "INSERT INTO t VALUES (1)")
    # An unknown name makes the database look again at once.
    assert isinstance(await outcome(database, "SELECT 1 FROM absent"), QueryFailedError)
    assert await database.catalog() is catalog

    comment = {"mysql": "ALTER TABLE t COMMENT 'new'", "postgresql": "COMMENT ON TABLE t IS 'new'"}
    changes = [
        ("ALTER TABLE t ADD COLUMN b INT", ["a", "b"], ""),
        ("ALTER TABLE t RENAME COLUMN b TO c", ["a", "c"], ""),
        *([(comment[engine], ["a", "c"], "new")] if engine in comment else []),
    ]
    for change, columns, text in changes:
        run_sql(url, change)
        catalog = await refreshed(database, catalog)
        [table] = catalog.tables
        assert ([column.name for column in table.columns], table.comment) == (columns, text)
    run_sql(url, "DROP TABLE t")
    assert (await refreshed(database, catalog)).tables == ()


async def test_new_tables_and_rows_are_seen_at_once(engine, create, opened):
    url = create(engine)
    database = opened(url)
    assert (await database.catalog()).tables == ()
    run_sql(url, "CREATE TABLE t (a INT)")
    assert await outcome(database, "SELECT a FROM t") == []
    run_sql(url, "INSERT INTO t VALUES (1)")
    assert await outcome(database, "SELECT a FROM t") == [[1]]


async def test_the_row_cap_does_not_cut_the_catalog(office, opened):
    whole = await opened(office).catalog()
    assert (await opened(office, max_rows=1).catalog()).tables == whole.tables
    assert len(whole.tables) == 5


@on("mysql", "sqlite")
async def test_a_broken_view_spoils_nothing_else(engine, create, opened):
    url = create(
        engine,
        "CREATE TABLE kept (a INT)",
        "CREATE TABLE gone (a INT)",
        "CREATE VIEW broken AS SELECT a FROM gone",
        "DROP TABLE gone",
    )
    assert [table.name for table in (await opened(url).catalog()).tables] == ["kept"]


async def test_a_name_as_it_is_quoted_for_a_model_can_be_queried(engine, create, opened):
    quote = dialect_named(engine).quote
    words = ["any", "charset", "force", "grant", "if", "install", "qualify", "rollback", "xor"]
    columns = [f"{quote(word)} INT" for word in words]
    database = opened(create(engine, f"CREATE TABLE t ({', '.join(columns)})"))
    for name in map(quote, words):
        assert await outcome(database, f"SELECT {name}, 1 FROM t WHERE {name} = 1") == []
