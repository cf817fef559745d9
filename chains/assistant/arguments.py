"""One view of a tool's arguments, however the tool was made."""

from collections.abc import Mapping
from typing import Any

from langchain_core.tools import BaseTool, Tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import RootModel

from chains.errors import InputError
from chains.notices import NONE
from chains.runtime.schemas import describe_faults

JsonSchema = dict[str, Any]

_ONE_STRING: JsonSchema = {
    "properties": {"tool_input": {"type": "string"}},
    "required": ["tool_input"],
}


def schema_of(tool: BaseTool) -> JsonSchema:
    """The JSON schema of what a caller may pass, with references written out."""
    if isinstance(tool, Tool) and tool.args_schema is None:
        schema = _ONE_STRING
    else:
        schema = convert_to_openai_tool(tool)["function"].get("parameters", {})
    return {"type": "object", "properties": {}, **schema}


def check_arguments(tool: BaseTool, schema: JsonSchema, given: object) -> dict[str, Any]:
    """Refuse what the tool would let through unchecked. A pydantic schema checks the rest."""
    names = list(schema["properties"])
    if isinstance(given, str) and len(needed := schema.get("required") or names) == 1:
        given = {needed[0]: given}
    if not isinstance(given, Mapping):
        raise InputError.of(
            "assistant.needs_object",
            "input: give an object with the arguments ({names})",
            names=", ".join(names),
        )

    # A JSON schema says for itself whether it is open. For a Python function, this also keeps
    # callers from setting the arguments that its author hid from the model.
    is_open = schema.get("additionalProperties", isinstance(tool.args_schema, dict))
    unknown = [] if is_open else [name for name in given if name not in names]
    if unknown:
        faults = describe_faults({"loc": [name], "type": "extra_forbidden"} for name in unknown)
        raise InputError.of(
            "assistant.unknown_arguments",
            "{faults}. The arguments are: {names}.",
            faults=faults,
            names=", ".join(names) or NONE,
        )
    if not isinstance(tool.args_schema, type):
        _check_against(schema, given)
    return dict(given)


def _check_against(schema: JsonSchema, given: Mapping[str, Any]) -> None:
    from jsonschema import Draft202012Validator
    from jsonschema.validators import validator_for
    from referencing import Registry

    # With an empty registry, a schema's references are never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    faults = [
        {"loc": fault.absolute_path, "type": "invalid", "msg": fault.message[:200]}
        for fault in validator.iter_errors(dict(given))
    ]
    if faults:
        raise InputError(describe_faults(faults))


def input_type_for(name: str, schema: JsonSchema) -> type[RootModel[Any]]:
    """A model that shows `schema` and lets anything through to `check_arguments`."""
    shown = {**_for_forms(schema), "title": name}

    class Arguments(RootModel[Any]):
        @classmethod
        def __get_pydantic_json_schema__(cls, *_: Any) -> JsonSchema:
            return dict(shown)

    Arguments.__name__ = Arguments.__qualname__ = f"{name}_arguments"
    return Arguments


def _for_forms(schema: Any) -> Any:
    """Drop null defaults and choices, which blank LangServe's playground, and references."""
    if isinstance(schema, list):
        return [_for_forms(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {
        key: _for_forms(value)
        for key, value in schema.items()
        if key not in ("$ref", "$defs") and (key, value) != ("default", None)
    }
    if isinstance(kept.get("anyOf"), list):
        choices = [choice for choice in kept["anyOf"] if choice != {"type": "null"}]
        if len(choices) == 1 and isinstance(choices[0], dict):
            del kept["anyOf"]
            return {**choices[0], **kept}
    return kept
