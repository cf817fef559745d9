"""Keeps the store out of reach of questions."""

from collections.abc import Mapping
from pathlib import Path

from app.settings import DatabaseSettings
from app.store.connection import Store
from chains.database.engines import read_url
from chains.database.files import url_of
from chains.errors import ConfigurationError
from chains.runtime.addresses import is_loopback


def check_isolated(store: Store, databases: Mapping[str, DatabaseSettings]) -> None:
    """A host's alias escapes this check, but no scope ever shows the store's tables."""
    own = store.address
    for name, entry in databases.items():
        address, connector = read_url(url_of(entry.url.get_secret_value()))
        if store.file:
            is_same = (
                connector.database_is_a_path
                and Path(str(address.database)).expanduser().resolve() == store.file.resolve()
            )
        else:
            hosts = {
                "" if is_loopback(each.host or "localhost") else each.host
                for each in (own, address)
            }
            is_near = len(hosts) == 1 and own.port == address.port and connector is store.connector
            is_same = is_near and own.database in (address.database, *entry.schemas)
        if is_same:
            raise ConfigurationError.of(
                "store.asked_as_database",
                "The database {name!r} is the store, which nobody may ask. Give "
                "ASKSERVE_STORE_URL a database of its own.",
                name=name,
            )
