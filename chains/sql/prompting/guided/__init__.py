"""For a model of one or two billion parameters, which follows examples better than rules."""

from chains.sql.prompting.guided.answer_prompt import answer_prompt
from chains.sql.prompting.guided.mending import mended
from chains.sql.prompting.guided.query_prompt import first_prompt

__all__ = ["answer_prompt", "first_prompt", "mended"]

MAX_PARAMETERS = 2_500_000_000
MAX_CALLS = 2
QUERY_TOKENS = 160
ANSWER_TOKENS = 100
SCHEMA_BYTES = 3_000
