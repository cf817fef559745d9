"""`askserve doctor`: check the model, each database and its knowledge file."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, cast

import typer

from app.cli.checkup.advice import Advice
from app.cli.checkup.findings import Finding
from app.cli.common import ConfigOption, DatabaseOption, localised, open_services, printable
from chains.errors import AskServeError
from chains.notices import Notice

if TYPE_CHECKING:
    from app.wiring import Services
    from chains.database import Database
    from chains.models.calls.base_model import ManagedModel
    from chains.sql import Knowledge

# After one of these, a second probe would only say the same.
_NO_WAY_IN = {
    *("model_key_rejected", "model_balance_empty", "model_not_found"),
    *("model_unavailable", "model_untrusted"),
}


def doctor(database: DatabaseOption = None, config: ConfigOption = None) -> None:
    """Check the model, databases, roles and store. The exit status is 1 if a check fails."""
    from app.cli.checkup.roles import check_role
    from chains.runtime.blocking import wait_for

    with open_services(config, database) as services:
        sections = [("Model", _check_models(services))]
        for each in services.databases:
            findings = _check_database(each, services.knowledge.get(each.name))
            sections.append((f"Database {each.name}: {each.safe_url}", findings))
        sections += (
            (f"Role {name}", check_role(services, name)) for name in services.settings.roles
        )
        sections.append((f"Store: {services.store.safe_url}", _check_store(services)))
        passed = [wait_for(_print_section(*section)) for section in sections]
    if not all(passed):
        raise typer.Exit(1)


async def _print_section(title: str, findings: AsyncIterator[Finding]) -> bool:
    print(printable(title), flush=True)
    passed = True
    try:
        async for finding in findings:
            _print(finding)
            passed &= finding.verdict != "FAILED"
    except AskServeError as error:
        _print(Finding("FAILED", str(error)))
        return False
    return passed


def _print(finding: Finding) -> None:
    text = printable(localised(finding.text)).replace("\n", "\n" + " " * 11)
    print(f"  {finding.verdict:<9}{text}", flush=True)


async def _check_store(services: "Services") -> AsyncIterator[Finding]:
    from app.store.probing import probe

    try:
        await probe(services.store)
    except AskServeError as error:
        yield Finding("FAILED", "\n".join(getattr(error, "__notes__", [str(error)])))
    else:
        yield Finding("ok", Notice("doctor.store_ok", "It is up to date, and can be written."))


async def _check_models(services: "Services") -> AsyncIterator[Finding]:
    # Without its fallback, which would answer for a model that is broken.
    first = cast("ManagedModel", services.model.model_copy(update={"fallback": None}))
    if not first.traits.available:
        yield Finding("FAILED", first.traits.warnings[0])
        return
    async for finding in _check_model(first, is_fallback=False):
        yield finding
    if fallback := getattr(services.model, "fallback", None):
        async for finding in _check_model(fallback, is_fallback=True):
            yield finding


async def _check_model(model: "ManagedModel", *, is_fallback: bool) -> AsyncIterator[Finding]:
    from chains.models import probes

    name, brief = model.traits.name, model.options.provider == "local"
    advice = Advice(model, is_fallback=is_fallback)

    def failure(step: str, error: AskServeError, otherwise: str) -> str:
        return Notice(
            "doctor.failure",
            "{model}, {step}: {problem}\n{advice}",
            model=name,
            step=step,
            problem=error,
            advice=advice.for_code(error.code) or otherwise,
        )

    try:
        reply = await probes.stream(model, brief=brief)
    except AskServeError as error:
        yield Finding(
            "FAILED", failure(Notice("doctor.streaming", "streaming"), error, advice.in_general)
        )
        if error.code in _NO_WAY_IN:
            return
    else:
        yield Finding("ok", Notice("doctor.streams", "{model} streams an answer.", model=name))
        if "reasoning_content" in reply.message.additional_kwargs and not model.options.thinking:
            remedy = Notice(
                "doctor.allow_thinking",
                "Set ASKSERVE_THINKING=true, which leaves room for its thoughts.",
            )
            yield Finding(
                "warning",
                Notice(
                    "doctor.thinks",
                    "{model} thinks although it is asked not to.\n{advice}",
                    model=name,
                    advice=remedy,
                ),
            )

    step, is_native = Notice("doctor.calling_tool", "calling a tool"), model.traits.tool_calling
    try:
        turns = await probes.call_tool(model, brief=brief)
        step = Notice("doctor.reading_result", "reading a tool's result")
        await probes.return_result(model, turns, brief=brief)
    except AskServeError as error:
        text = failure(step, error, advice.on_tools)
        if is_native or error.code not in ("no_call", "bad_call"):
            yield Finding("FAILED", text)
        else:
            yield Finding(
                "warning",
                Notice(
                    "doctor.tools_optional",
                    "{problem} Only the assistant needs tools.",
                    problem=text,
                ),
            )
    else:
        how = "" if is_native else Notice("doctor.through_prompt", " through the prompt")
        yield Finding(
            "ok",
            Notice(
                "doctor.calls_tools",
                "{model} calls a tool{how} and reads its result.",
                model=name,
                how=how,
            ),
        )
    for warning in model.traits.warnings:
        yield Finding("warning", warning)


async def _check_database(
    database: "Database", knowledge: "Knowledge | None"
) -> AsyncIterator[Finding]:
    from app.cli.checkup.scope import closed_tables, copies_excluded
    from chains.database.access.scope import UnmatchedHiddenColumnError

    try:
        catalog = await database.catalog()
    except UnmatchedHiddenColumnError as error:
        names = ", ".join(error.entries)
        yield Finding(
            "FAILED",
            Notice(
                "doctor.hidden_unmatched",
                "No query runs while hidden_columns matches nothing with: {names}",
                names=names,
            ),
        )
        return
    count = len(catalog.tables)
    yield Finding(
        "ok" if count else "warning",
        Notice("doctor.visible", "Visible tables and views: {count:,}.", count=count),
    )

    for table in database.files.reading.tables if database.files else ():
        yield Finding(
            "ok",
            Notice(
                "files.table_read",
                "{table}: {count:,} rows, from {file}.",
                table=table.name,
                count=table.rows,
                file=table.file,
            ),
        )
    for text in database.files.every_note() if database.files else ():
        yield Finding("warning", text)

    review = await database.review()
    for warning in review.warnings:
        yield Finding("warning", warning)
    listed = {"allowed_views": database.rules.allowed_views}
    for finding in (
        *copies_excluded(review.copies),
        *closed_tables(review.closed, ["databases", database.name], listed),
    ):
        yield finding
    if review.account.excess:
        advice = Notice(
            "doctor.account_can_write",
            "The account can do more than read: {privileges}.\nAskServe will not write, but "
            "give it a read-only account as well:",
            privileges=", ".join(review.account.excess),
        )
        yield Finding(
            "warning", Notice("doctor.lines", "{lines:\n}", lines=[advice, *review.account.grant])
        )
    else:
        yield Finding("ok", Notice("doctor.read_only", "It is opened with no right to write."))

    if knowledge:
        for name in knowledge.unknown_names(catalog):
            yield Finding(
                "warning",
                Notice(
                    "doctor.unknown_name",
                    "The knowledge file describes {name}, which is not visible.",
                    name=name,
                ),
            )
        if unknown := knowledge.unknown_join_columns(catalog):
            names = ", ".join(unknown)
            yield Finding(
                "FAILED",
                Notice(
                    "doctor.unknown_joins",
                    "Stated joins name columns that are not visible: {names}",
                    names=names,
                ),
            )
        elif knowledge.joins:
            yield Finding(
                "ok",
                Notice(
                    "doctor.joins",
                    "Stated joins that name real columns: {count}.",
                    count=len(knowledge.joins),
                ),
            )
        async for finding in _check_filters(database, knowledge):
            yield finding
        async for finding in _check_examples(database, knowledge):
            yield finding


async def _check_filters(database: "Database", knowledge: "Knowledge") -> AsyncIterator[Finding]:
    from sqlglot import exp

    from chains.database import own_queries
    from chains.errors import QueryError, QueryTimeoutError
    from chains.knowledge.file.format import tables_by_name
    from chains.text.characters import fold

    filters = {name: notes.filter for name, notes in knowledge.tables.items() if notes.filter}
    tables, ran = tables_by_name(await database.catalog()), 0
    for name, condition in filters.items():
        if not (table := tables.get(fold(name))):
            continue  # It has its warning already.
        rows = own_queries.rows_of(own_queries.table(*table.key)).limit(1)
        try:
            # As it is written, since that is how a model is shown it.
            sql = own_queries.write(rows.where(exp.var(f"({condition}\n)")), database.dialect)
            kept = await database.query(sql, strict_quotes=True)
            ran += 1
            if (
                not kept.rows
                and (await database.query(own_queries.write(rows, database.dialect))).rows
            ):
                yield Finding(
                    "warning",
                    Notice(
                        "doctor.filter_keeps_nothing",
                        "The filter of {table} keeps none of its rows.",
                        table=name,
                    ),
                )
        except (QueryError, QueryTimeoutError) as error:
            yield Finding(
                "FAILED",
                Notice(
                    "doctor.filter_fails",
                    "The filter of {table} does not run: {problem}",
                    table=name,
                    problem=error,
                ),
            )
    if ran:
        yield Finding(
            "ok",
            Notice(
                "doctor.filters",
                "Standing filters that run: {ran} of {total}.",
                ran=ran,
                total=len(filters),
            ),
        )


async def _check_examples(database: "Database", knowledge: "Knowledge") -> AsyncIterator[Finding]:
    from chains.errors import QueryError, QueryTimeoutError

    ran = 0
    for example in knowledge.examples:
        try:
            await database.query(example.sql, max_rows=1, strict_quotes=True)
            ran += 1
        except (QueryError, QueryTimeoutError) as error:
            yield Finding(
                "FAILED",
                Notice(
                    "doctor.example_fails",
                    "The example {question!r} does not run: {problem}",
                    question=example.question,
                    problem=error,
                ),
            )
    if ran:
        yield Finding(
            "ok",
            Notice(
                "doctor.examples",
                "Examples that run: {ran} of {total}.",
                ran=ran,
                total=len(knowledge.examples),
            ),
        )
