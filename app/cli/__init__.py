"""The `askserve` command. Each command imports its chains when it runs, so `--help` is quick."""

import sys
from typing import Annotated

import typer

from app.cli.admin.audit import audit
from app.cli.admin.people import people
from app.cli.admin.sample_db import sample_db
from app.cli.admin.store import store
from app.cli.asking.ask import ask
from app.cli.asking.chat import chat
from app.cli.asking.measure import measure
from app.cli.checkup.doctor import doctor
from app.cli.common import report
from app.cli.knowledge.evaluate import evaluate
from app.cli.knowledge.learn import learn
from app.cli.knowledge.verified import verified
from app.cli.serve import serve
from app.cli.translation.glossary import glossary, memory
from app.cli.translation.translate import translate
from chains.errors import AskServeError

cli = typer.Typer(
    help="Ask a database, translate and use tools, from the terminal or over HTTP.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command()(serve)
cli.command()(ask)
cli.command()(measure)
cli.command("eval")(evaluate)
cli.command()(learn)
cli.command()(translate)
cli.add_typer(glossary, name="glossary")
cli.add_typer(memory, name="memory")
cli.command()(chat)
cli.command()(doctor)
cli.command()(audit)
cli.add_typer(people, name="people")
cli.add_typer(store, name="store")
cli.add_typer(verified, name="verified")
cli.command("sample-db")(sample_db)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"askserve {version('askserve')}")
        raise typer.Exit


@cli.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # A pipe on Windows, or an ASCII locale, could not otherwise carry Chinese.
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        cli(prog_name="askserve")
    except AskServeError as error:
        report(error)
        sys.exit(1)
