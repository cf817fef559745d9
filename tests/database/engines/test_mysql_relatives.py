"""Servers that speak MySQL's protocol but lack a statement, played by a relay that spoils it."""

import pytest

from chains.database.engines.mysql.grants import require_read_only
from chains.errors import ConfigurationError, QueryError, QueryFailedError
from tests.database.helpers import OFFICE, contents, outcome, reader, session_for, unguarded
from tests.database.relay import Relay
from tests.support.database_servers import run_sql


def lacking(url, *words):
    def spoil(data, _):
        for word in words:
            data = data.replace(word, b"?" * len(word))
        return data

    return Relay(f"{url}?ssl-mode=DISABLED", spoil)


@pytest.mark.parametrize(
    "words",
    [[b"READ ONLY"], [b"START TRANSACTION", b"max_execution_time", b"max_statement_time"]],
)
async def test_with_no_read_only_transaction_the_account_must_be_read_only(create, opened, words):
    url = create("mysql", *OFFICE)
    with lacking(url, *words) as relay, pytest.raises(ConfigurationError, match=r"Revoke A"):
        await opened(relay.url).query("SELECT 1")
    grant = (await opened(url).review()).account.grant
    with reader(url, grant) as confined, lacking(confined, *words) as relay:
        database = opened(relay.url, pool_size=1)
        assert await outcome(database, "SELECT count(*) FROM teams") == [[2]]
        run_sql(url, "INSERT INTO teams VALUES (3, 'New')")
        assert await outcome(database, "SELECT count(*) FROM teams") == [[3]]
        with pytest.raises(QueryFailedError, match="nmae"):
            await database.check("SELECT nmae FROM staff")
        run_sql(url, "GRANT UPDATE (title), DELETE ON teams TO askserve_reader")
        with pytest.raises(ConfigurationError, match="Revoke DELETE, UPDATE;"):
            await database.query("SELECT 1")


def test_with_no_chained_rollback_each_transaction_is_still_read_only(create):
    url = create("mysql", *OFFICE)
    before = contents(url)
    with lacking(url, b"AND CHAIN") as relay, session_for(relay.url) as session:
        for sql in (
            "DELETE FROM vault",
            "SET STATEMENT tx_read_only=0 FOR DELETE FROM vault RETURNING id",
        ):
            assert unguarded(session, "SELECT 1").rows == [[1]]
            with pytest.raises(QueryError):
                unguarded(session, sql)
    assert contents(url) == before


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        (("'r'@'%'", "default", "GRANT SELECT ON ALL TABLES IN DATABASE a TO USER 'r'@'%'"), None),
        (("'r'@'%'", None, "GRANT 'db_admin' TO 'r'@'%'"), "Revoke the role 'db_admin'"),
        (("'r'@'%'", "Yes", None, "internal.a: Select_priv"), None),
        (("'r'@'%'", "Yes", None, "internal.a: Select_priv,Load_priv"), "Revoke LOAD"),
        (("GRANT SELECT ON `a`.* TO 'r'@'%' WITH GRANT OPTION",), "Revoke GRANT OPTION"),
        (("GRANT SELECT (`a) ON x`), INSERT ON `a`.`b` TO 'r'@'%'",), "Revoke INSERT"),
        (("something else",), "does not show"),
    ],
)
def test_grants_are_read_in_each_layout_and_doubt_refuses(row, advice):
    try:
        require_read_only(lambda _: [row])
    except ConfigurationError as error:
        assert advice is not None
        assert advice in str(error)
    else:
        assert advice is None
