"""Questions in plain language, answered from a database."""

from chains.knowledge.file.format import Knowledge, KnowledgeFiles, load_knowledge
from chains.sql.chain import create_sql_agent
from chains.sql.plain_sql import SqlRunner, create_sql_runner
from chains.sql.prompting.pattern_examples import starter_questions
from chains.sql.schemas import SqlAgentOptions
from chains.sql.tools import create_sql_tools

__all__ = [
    "Knowledge",
    "KnowledgeFiles",
    "SqlAgentOptions",
    "SqlRunner",
    "create_sql_agent",
    "create_sql_runner",
    "create_sql_tools",
    "load_knowledge",
    "starter_questions",
]
