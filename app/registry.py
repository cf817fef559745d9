"""One entry for each chain that the service serves.

Routes, rights, limits, /v1's models, the page, saved turns and MCP are all derived from `CHAINS`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from chains import assistant, metrics, sql, translation
from chains.caller import Caller
from chains.runtime.base import Chain

if TYPE_CHECKING:
    from app.wiring import Services


@dataclass(frozen=True, kw_only=True)
class Entry:
    # Its route is /NAME. Saved conversations hold the name, so it never changes.
    name: str
    build: Callable[["Services"], Chain[Any, Any]]
    # A caller whose token budget is spent is refused before a stream has its 200.
    needs_model: bool
    # The right to it is also the right to list tables, upload files and open links.
    gives_rows: bool = False
    # Other routes that the right to it includes.
    includes: tuple[str, ...] = ()
    # The tool that does the same, which a right to this route permits too.
    tool: str = ""
    # With a description, MCP serves the chain itself as a tool.
    mcp_description: str = ""
    # The kind of conversation that holds its turns. With its own name, it takes `conversation`.
    saved_in: str = ""
    # Makes it a model at /v1, and says what follows the colon in that model's name.
    chat_model: Literal["database", "language", "nothing"] | None = None
    # The view of our page that stands in for LangServe's playground.
    page: str = ""

    @property
    def route(self) -> str:
        return f"/{self.name}"

    @property
    def all_routes(self) -> tuple[str, ...]:
        """Its own and its tool's."""
        return (self.route, f"/tools/{self.tool}") if self.tool else (self.route,)


def _sql_agent(services: "Services") -> Chain[Any, Any]:
    # The databases come first: a wrong URL should not wait for a model's download.
    databases, knowledge = services.databases, services.knowledge
    return sql.create_sql_agent(
        services.model,
        databases,
        options=services.sql_options,
        knowledge=knowledge,
        verified=services.library,
    )


SQL_AGENT = Entry(
    name="sql-agent",
    build=_sql_agent,
    needs_model=True,
    gives_rows=True,
    tool="ask_database",
    saved_in="sql-agent",
    chat_model="database",
    page="data",
)
ASSISTANT = Entry(
    name="assistant",
    build=lambda services: assistant.create_assistant(
        services.model,
        services.tools,
        limits=assistant.AssistantLimits(tool_timeout=services.settings.tool_timeout),
    ),
    needs_model=True,
    mcp_description=(
        "Answer a question or do a task, calling this service's other tools as needed."
    ),
    saved_in="assistant",
    chat_model="nothing",
    page="assistant",
)
TRANSLATE_FILE = Entry(
    name="translate-file",
    build=lambda services: translation.create_file_translator(
        services.model, memory=services.translation_memory, glossaries=services.glossaries
    ),
    # What is already translated can still be made into a file.
    needs_model=False,
)
TRANSLATE = Entry(
    name="translate",
    build=lambda services: translation.create_translator(
        services.model, memory=services.translation_memory, glossaries=services.glossaries
    ),
    needs_model=True,
    includes=(TRANSLATE_FILE.route,),
    tool="translate",
    chat_model="language",
)
SQL = Entry(
    name="sql",
    build=lambda services: sql.create_sql_runner(
        services.databases, options=services.sql_options, knowledge=services.knowledge
    ),
    needs_model=False,
    gives_rows=True,
    tool="sql_execute",
    saved_in=SQL_AGENT.name,
)
MEASURE = Entry(
    name="measure",
    build=lambda services: metrics.create_measurer(
        services.databases, options=services.sql_options, knowledge=services.knowledge
    ),
    needs_model=False,
    gives_rows=True,
    mcp_description=(
        "Compute a database's defined metrics, by dimensions and over periods. An unknown name "
        "gets the nearest ones."
    ),
)

CHAINS = [SQL_AGENT, ASSISTANT, TRANSLATE, TRANSLATE_FILE, SQL, MEASURE]


def find(name: str) -> Entry | None:
    return next((each for each in CHAINS if each.name == name), None)


def usable_by(caller: Caller) -> list[Entry]:
    return [each for each in CHAINS if caller.may_use_route(each.route)]


def chat_models(caller: Caller) -> list[Entry]:
    """The right to invoke one is enough."""
    return [e for e in CHAINS if e.chat_model and caller.may_use_route(f"{e.route}/invoke")]


def granted_by(routes: Iterable[str]) -> frozenset[str]:
    """The routes that a key or a role lists, and those that they include."""
    listed = frozenset(routes)
    return listed.union(*(each.includes for each in CHAINS if each.route in listed))
