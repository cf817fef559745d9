from app.store.tables import counters


def beat(connection):
    """The smallest write."""
    own = counters.c.name == "heartbeat"
    connection.execute(counters.update().where(own).values(value=counters.c.value + 1))
