"""Step 4: prose about the rows, of which only what can be traced to them goes out."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.utils import AddableDict
from sqlglot import exp

from chains.database.query_run import Fact, QueryRun
from chains.errors import AskServeError
from chains.knowledge.retrieval.index_cache import OpenDatabase
from chains.models import Reply
from chains.models.calls.reply import masked
from chains.notices import Notice
from chains.runtime.lanes import tabular
from chains.sql.answering import plain
from chains.sql.answering.claims.asking import states_nothing
from chains.sql.answering.claims.checker import Checker
from chains.sql.answering.claims.gate import AnswerStream, Gate, Passage
from chains.sql.answering.fact_lines import fact_lines
from chains.sql.answering.facts.summary import with_facts
from chains.sql.answering.facts.table import ResultTable
from chains.sql.answering.facts.whole import count_rows, whole_facts
from chains.sql.answering.masked_rows import masked_rows
from chains.sql.prompting.history import Exchange
from chains.sql.prompting.model_styles import ModelStyle
from chains.sql.prompting.standard import ANSWER_ROWS, Briefing
from chains.text.inert_markdown import addresses_in
from chains.text.questions import language_of

_MAKES_NO_TEXT = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Connector)
_NO_ANSWER = Notice("sql.no_answer", "The rows are here, but the model wrote no answer.")
_CUT_OFF = Notice("sql.answer_cut_off", "The answer was cut off at the model's token limit.")


class Answer:
    """Its methods yield chunks of `answer` and `claims`. Where the model fails, code writes."""

    def __init__(
        self,
        style: ModelStyle,
        question: str,
        earlier: Sequence[Exchange],
        database: OpenDatabase,
        config: RunnableConfig,
    ) -> None:
        self.warnings: list[str] = []
        self.replies: list[Reply] = []
        self._style = style
        self._database = database
        self._config = config
        self._earlier = earlier
        self._questions = [*(exchange.question for exchange in earlier[-2:]), question]
        self._language = language_of(question)
        self._stream = AnswerStream()

    async def of_run(
        self, run: QueryRun, tree: exp.Expr | None, *, is_limited: bool
    ) -> AsyncGenerator[AddableDict, None]:
        """Adds to the run the facts that its answer is written from."""
        if findings := run.get("findings"):
            yield self._stream.chunk(plain.doubt(findings, self._language))
            return
        view = self._database.view
        if not self._style.may_see_rows:
            count = await count_rows(run, view, tree)
            run["facts"] = [] if count is None else [Fact(name="row_count", value=count)]
        elif run["truncated"]:
            run["facts"] = await whole_facts(run, view, tree)
        table = await tabular.run(partial(with_facts, run, tree))
        run["facts"] = table.facts
        by_code = plain.PlainAnswer(table, self._language)
        # A model given no rows is apt to invent some.
        if not self._style.may_see_rows or (not table.rows and self._language):
            yield self._stream.chunk(by_code.row_count())
            return
        prompt, gate = await tabular.run(partial(self._prepare, table, is_limited=is_limited))
        async with aclosing(self._by_model(prompt, gate)) as passages:
            async for passage in passages:
                yield self._stream.chunk(passage)
        self.warnings += gate.warnings
        if not gate.has_answer:
            yield self._stream.chunk(self._stream.opening(await tabular.run(by_code.whole)))

    async def of_remark(
        self, remark: str, options: Sequence[str], prompt: Sequence[BaseMessage]
    ) -> AsyncGenerator[AddableDict, None]:
        """With no query, a figure has nothing to come from. The prompt may give dates."""

        def checker() -> Checker:
            made = Checker(self._questions, self._database.view.today())
            for text in (self._database.schema.knowledge.notes, *options):
                made.givens.add_text(text, "notes")
            for exchange in self._earlier:
                made.givens.add_text(exchange.prose, "history")
            made.givens.add_background("\n".join(each.text for each in prompt), "notes")
            return made

        gate = Gate(await tabular.run(checker), partial(states_nothing, options=options))
        passages = [*await gate.write(remark), *await gate.finish()]
        self.warnings += gate.warnings
        for passage in passages or [Passage(plain.said(plain.NO_FIGURE, self._language))]:
            yield self._stream.chunk(passage)

    async def _by_model(
        self, prompt: list[BaseMessage], gate: Gate
    ) -> AsyncGenerator[Passage, None]:
        reply, has_begun = Reply(self._style.of_answers, prompt, self._config), False
        try:
            async with (
                aclosing(aiter(reply)) as written,
                aclosing(self._database.masker.restored(written)) as texts,
            ):
                async for text in texts:
                    has_begun = True
                    for passage in await gate.write(text):
                        yield passage
        except AskServeError as error:
            if has_begun:
                raise  # Half an answer must not pass for a whole one.
            self.warnings.append(
                Notice(
                    "sql.answer_failed",
                    "The rows are here, but no answer was written: {problem}",
                    problem=error,
                )
            )
            return
        self.replies.append(reply)
        for passage in await gate.finish(is_cut_off=reply.cut_off):
            yield passage
        if reply.cut_off or not reply.text.strip():
            self.warnings.append(_CUT_OFF if reply.text.strip() else _NO_ANSWER)

    def _prepare(self, table: ResultTable, *, is_limited: bool) -> tuple[list[BaseMessage], Gate]:
        """Cells are masked before they are shortened, which could leave part of a number."""
        run, masker = table.run, self._database.masker
        names = [column["name"] for column in run["columns"]]
        mask = partial(masked_rows, table.sql.tree, names, dialect=None, masker=masker)
        briefing = Briefing(
            questions=self._questions,
            sql=run["sql"],
            names=names,
            rows=mask(run["rows"][:ANSWER_ROWS]),
            row_count=table.row_count or table.delivered,
            is_counted=table.row_count is not None,
            facts=fact_lines(table, mask),
            notes=run.get("notes", ()),
            is_limited=is_limited,
        )
        prompt, shown = self._style.answer_prompt(briefing)
        checker = Checker(self._questions, self._database.view.today())
        checker.add_result(table, shown=shown)
        self._stream.markdown.known |= _stored_addresses(table)
        return masked(prompt, masker), Gate(checker)


def _stored_addresses(table: ResultTable) -> set[str]:
    """Those in the cells, unless the query could have put them together from other data."""
    cells = (cell for row in table.rows[:ANSWER_ROWS] for cell in row if isinstance(cell, str))
    found, tree = addresses_in(" ".join(cells)) - addresses_in(table.run["sql"]), table.sql.tree
    if not found or isinstance(tree, exp.Null):
        return set()
    computed = (
        each for each in tree.find_all(exp.Func, exp.DPipe) if not each.find_ancestor(exp.Where)
    )
    return found if all(isinstance(each, _MAKES_NO_TEXT) for each in computed) else set()
