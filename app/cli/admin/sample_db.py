"""`askserve sample-db`: load the sample shop into a database."""

from typing import Annotated

import typer


def sample_db(
    url: Annotated[str, typer.Argument(help="A database that exists, and an account that writes.")],
) -> None:
    """Load the sample shop into a database. Existing tables are never touched."""
    from chains.database import load_sample

    counts = ", ".join(f"{table} ({rows:,} rows)" for table, rows in load_sample(url).items())
    print(f"Created {counts}.")
