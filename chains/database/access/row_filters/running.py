"""Runs an admitted query on a caller's permitted rows."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from chains.database.access.row_filters.policy import Form, RowPolicy
from chains.database.engines.base import Session, Statement
from chains.database.guard.admission import Admitted
from chains.database.guard.editing import Rewritten
from chains.database.results import QueryResult
from chains.errors import QueryFailedError
from chains.notices import Notice

# What to run, and what makes its result that of the query as it was written.
Prepared = tuple[Statement, Callable[[QueryResult], QueryResult]]


class UntrustedFailureError(QueryFailedError):
    """The query failed, perhaps on a row that the caller may not see. Run it again, fenced."""

    code = "run_again"


def validate(session: Session, query: Admitted, policy: RowPolicy) -> None:
    """With no filter in the text, an error cannot quote one."""
    empty = policy.apply(query.parsed, query.sources, {}, "empty")
    session.validate(replace(query.statement, text=empty.text))


@contextmanager
def filtered(
    session: Session,
    query: Admitted,
    policy: RowPolicy,
    literals: Mapping[str, str],
    *,
    fenced: bool,
) -> Iterator[Prepared]:
    """Unfenced, it is as quick as if it were filtered by hand, but only its rows are trusted."""
    names = sorted({each.table.name for each in query.tables if policy.filters(each)})
    form: Form = "fenced" if fenced else "open"
    rewritten = policy.apply(query.parsed, query.sources, literals, form)
    is_provisional = bool(names) and not fenced
    if fenced:
        validate(session, query, policy)
    statement = replace(
        query.statement, text=rewritten.text, fails_on_warning=is_provisional, named_like=query.text
    )
    try:
        yield statement, partial(_as_asked, rewritten, names)
    except QueryFailedError:
        if is_provisional:
            failed = Notice("database.query_failed", "The query failed.")
            raise UntrustedFailureError(failed) from None
        raise


def _as_asked(rewritten: Rewritten, names: list[str], result: QueryResult) -> QueryResult:
    result = rewritten.as_asked(result)
    warnings = list(result.warnings)
    if names:
        warnings.append(
            Notice(
                "database.rows_limited",
                "This result is limited to the rows of {tables} that your role may see.",
                tables=names,
            )
        )
    return replace(result, warnings=tuple(warnings), is_limited=bool(names))
