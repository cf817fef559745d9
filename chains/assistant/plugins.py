"""Users' own tools: finding them by name, and checking that they can be served."""

import pkgutil
import re
import sys
import zlib
from collections import Counter
from collections.abc import Iterable
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

from langchain_core.tools import BaseTool, BaseToolkit

from chains.assistant.arguments import schema_of
from chains.errors import ConfigurationError
from chains.notices import Notice

# What model providers accept as a function's name. It is also safe in a URL's path.
_USABLE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def load_tools(references: Iterable[str]) -> list[BaseTool]:
    """Import each `module:attribute` or `file.py:attribute`.

    The attribute is a tool, a `BaseTool` subclass, a toolkit or a list.
    """
    tools = []
    for reference in filter(None, (text.strip() for text in references)):
        place, _, attribute = reference.rpartition(":")
        if not place:
            raise ConfigurationError.of(
                "assistant.bad_reference",
                "Write the tool '{reference}' as module:attribute or path/to/file.py:attribute.",
                reference=reference,
            )
        try:
            module = _import_file(Path(place)) if place.endswith(".py") else place
            tools += _tools_in(pkgutil.resolve_name(f"{module}:{attribute}"), reference)
        except ConfigurationError:
            raise
        except Exception as error:
            # Only these messages are known to hold names and no secret.
            harmless = isinstance(error, ImportError | AttributeError | NameError | SyntaxError)
            cause = (
                error
                if harmless
                else Notice(
                    "assistant.import_to_see",
                    "{kind}; import it to see where",
                    kind=type(error).__name__,
                )
            )
            raise ConfigurationError.of(
                "assistant.cannot_load",
                "Cannot load the tool '{reference}': {cause}.",
                reference=reference,
                cause=cause,
            ) from None
    return check_tools(tools)


def _import_file(file: Path) -> str:
    """Returns its name as a module, which no other has: the file may well be called app.py."""
    file = file.expanduser().resolve()
    name = f"askserve_tools_{zlib.crc32(bytes(file)):08x}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        if not (file.is_file() and spec and spec.loader):
            raise ImportError(Notice("assistant.no_file", "there is no file {file}", file=file))
        # So that it can import the files beside it.
        sys.path.append(str(file.parent))
        sys.modules[name] = module = module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return name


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
    raise ConfigurationError.of(
        "assistant.not_a_tool",
        "'{reference}' gives a {kind}, not a tool. Put @tool on a function, or call "
        ".as_tool() on a chain.",
        reference=reference,
        kind=type(found).__name__,
    )


def check_tools(tools: Iterable[BaseTool]) -> list[BaseTool]:
    """Return the tools, unless two share a name or one cannot be called by a model."""
    tools = list(tools)
    for name, count in Counter(tool.name for tool in tools).items():
        if count > 1:
            raise ConfigurationError.of(
                "assistant.duplicate_tool",
                "{count} tools are named '{name}'. Rename yours, or give its MCP server a prefix.",
                count=count,
                name=name,
            )
        if not _USABLE_NAME.fullmatch(name):
            raise ConfigurationError.of(
                "assistant.bad_tool_name",
                "Rename the tool '{name}': models take 1 to 64 ASCII letters, digits, _ and -.",
                name=name,
            )
    for tool in tools:
        if hidden := _required_but_hidden(tool):
            raise ConfigurationError.of(
                "assistant.injected_argument",
                "The tool '{name}' needs the injected argument '{argument}', which nothing "
                "supplies. Give it a default, or take a RunnableConfig instead.",
                name=tool.name,
                argument=hidden[0],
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
