"""Users' own tools: finding them by name, and checking that they can be served."""

import pkgutil
import re
from collections import Counter
from collections.abc import Iterable

from langchain_core.tools import BaseTool, BaseToolkit

from chains.assistant.arguments import schema_of
from chains.errors import ConfigurationError

# What model providers accept as a function's name. It is also safe in a URL's path.
_USABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def load_tools(references: Iterable[str]) -> list[BaseTool]:
    """Import each `module:attribute`: a tool, a `BaseTool` subclass, a toolkit or a list."""
    tools = []
    for reference in filter(None, (text.strip() for text in references)):
        if reference.count(":") != 1:
            raise ConfigurationError(f"Write the tool '{reference}' as module:attribute.")
        try:
            tools += _tools_in(pkgutil.resolve_name(reference), reference)
        except ConfigurationError:
            raise
        except Exception as error:
            # Only these messages are known to hold names and no secret.
            harmless = isinstance(error, ImportError | AttributeError | NameError | SyntaxError)
            cause = error if harmless else f"{type(error).__name__}; import it to see where"
            raise ConfigurationError(f"Cannot load the tool '{reference}': {cause}.") from None
    return check_tools(tools)


def _tools_in(found: object, reference: str) -> list[BaseTool]:
    match found:
        case BaseTool():
            return [found]
        case type() if issubclass(found, BaseTool):
            return [found()]
        case BaseToolkit():
            return found.get_tools()
        case list() | tuple():
            return [tool for item in found for tool in _tools_in(item, reference)]
    raise ConfigurationError(
        f"'{reference}' gives a {type(found).__name__}, not a tool. "
        "Put @tool on a function, or call .as_tool() on a chain."
    )


def check_tools(tools: Iterable[BaseTool]) -> list[BaseTool]:
    """Return the tools, unless two share a name or one cannot be called by a model."""
    tools = list(tools)
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise ConfigurationError(
                f"{count} tools are named '{name}'. Rename yours, or give its MCP server a prefix."
            )
        if not _USABLE_NAME.fullmatch(name):
            raise ConfigurationError(
                f"Rename the tool '{name}': models take 1 to 64 ASCII letters, digits, _ and -."
            )
    for tool in tools:
        if hidden := _required_but_hidden(tool):
            raise ConfigurationError(
                f"The tool '{tool.name}' needs the injected argument '{hidden[0]}', which nothing "
                "supplies. Give it a default, or take a RunnableConfig instead."
            )
    return tools


def _required_but_hidden(tool: BaseTool) -> list[str]:
    fields = getattr(tool.args_schema, "model_fields", {})
    shown = schema_of(tool)["properties"]
    return [
        name
        for name, field in fields.items()
        if field.is_required() and name not in shown and field.alias not in shown
    ]
