"""`askserve verified`: move verified queries to and from files."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import ConfigOption, DatabaseOption, ReadingOption, note, open_services
from chains.errors import InputError
from chains.notices import Notice
from chains.runtime.blocking import wait_for

verified = typer.Typer(help="Export or import a database's verified queries.", no_args_is_help=True)


class Form(StrEnum):
    KNOWLEDGE = "knowledge"
    EVAL = "eval"


@verified.command("export")
def export(
    form: Annotated[Form, typer.Option("--format", case_sensitive=False)] = Form.KNOWLEDGE,
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
) -> None:
    """Print them as a knowledge file, or as cases for `askserve eval`."""
    from app.records.curating import Curator

    with open_services(config, database, reading) as services:
        curator = Curator(services.library, services.databases, services.sql_runner, "")
        print(wait_for(curator.export("eval" if form is Form.EVAL else "knowledge")), end="")


@verified.command("import")
def import_examples(
    file: Annotated[Path, typer.Argument(help="A knowledge file.")],
    database: DatabaseOption = None,
    reading: ReadingOption = None,
    config: ConfigOption = None,
) -> None:
    """Verify the examples of a knowledge file. The exit status is 1 if one does not run."""
    from app.records.curating import Curator
    from chains.sql import load_knowledge

    examples = load_knowledge(file).examples
    with open_services(config, database, reading) as services:
        curator = Curator(services.library, services.databases, services.sql_runner, "")
        count, problems = wait_for(curator.import_examples(examples))
    for problem in problems:
        note(
            Notice(
                "terminal.about_example",
                "{question}: {reason}",
                question=problem["question"],
                reason=problem["reason"],
            )
        )
    print(f"Imported {count:,} of {len(examples):,}.")
    if any(getattr(problem["reason"], "code", "") == "store.not_imported" for problem in problems):
        raise InputError.of("terminal.examples_fail", "Some examples do not run.")
