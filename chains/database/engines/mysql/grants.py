"""What an account may do beyond reading, and the statements that make one that may not."""

import re
from collections.abc import Sequence

from chains.database.catalog.schema import Table
from chains.database.engines.base import Account, Rows
from chains.database.engines.mysql.catalog import live_columns
from chains.database.engines.mysql.dialect import DIALECT
from chains.errors import ConfigurationError
from chains.notices import Notice

_READING = {"SELECT", "USAGE", "SHOW VIEW", "SHOW DATABASES"}
_QUOTED = re.compile(r"`[^`]*`|'[^']*'")


def _held(rows: Rows) -> tuple[set[str], set[str]]:
    """Privileges, and roles. StarRocks puts a GRANT in a later column, and Doris lists `X_priv`."""
    privileges: set[str] = set()
    roles: set[str] = set()
    for cell in (cell for row in rows("SHOW GRANTS") for cell in row if isinstance(cell, str)):
        bare = re.sub(r" ?\(.*?\)", "", _QUOTED.sub("``", cell))
        if match := re.match(r"GRANT (.+?) ON ", bare):
            privileges.update(privilege.strip() for privilege in match[1].split(","))
            if "WITH GRANT OPTION" in bare:
                privileges.add("GRANT OPTION")
        elif match := re.match(r"GRANT (.+) TO ", cell):
            roles.add(match[1])
        else:
            listed = re.findall(r"\b([A-Z_]+)_PRIV\b(?![.:])", bare.upper())
            privileges.update(name.replace("_", " ") for name in listed)
    return privileges, roles


def require_read_only(rows: Rows) -> None:
    """For a server with no read-only transaction. A role counts, as its rights may be unlisted."""
    privileges, roles = _held(rows)
    excess = sorted(privileges - _READING) + [f"the role {role}" for role in sorted(roles)]
    if excess or not privileges:
        advice = (
            Notice("database.revoke", "Revoke {privileges}", privileges=", ".join(excess))
            if excess
            else Notice("database.grants_unclear", "SHOW GRANTS does not show that")
        )
        raise ConfigurationError.of(
            "database.account_can_write",
            "This database's server has no read-only transactions, so it is served only to "
            "an account that can do nothing but read. {advice}; grant SELECT alone, and "
            "directly.",
            advice=advice,
        )


def account(rows: Rows, tables: Sequence[Table] | None, schemas: Sequence[str]) -> Account:
    """SHOW VIEW lets the service see what a view reads, and on MariaDB a table's foreign keys."""
    views = [table for table in tables or () if table.is_view]
    live = live_columns(rows, views) if views else {}
    quote = DIALECT.quote

    def rights_on(table: Table) -> str:
        listed = f" ({', '.join(quote(column.name) for column in table.columns)})"
        # A view's definition is shown only to an account that may read all of it.
        is_whole = len(live.get(table.key, ())) == len(table.columns)
        shows = ", SHOW VIEW" * bool(table.foreign_keys or table.is_view)
        return f"SELECT{listed * (not is_whole)}{shows} ON {'.'.join(map(quote, table.key))}"

    every = [f"SELECT, SHOW VIEW ON {quote(schema)}.*" for schema in schemas]
    return Account(
        sorted(_held(rows)[0] - _READING),
        [
            "CREATE USER 'askserve_reader'@'%' IDENTIFIED BY 'choose-a-password';",
            *(
                f"GRANT {rights} TO 'askserve_reader'@'%';"
                for rights in (every if tables is None else map(rights_on, tables))
            ),
        ],
    )
