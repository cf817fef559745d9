"""What pydantic finds wrong with one field, as a notice."""

from collections.abc import Mapping
from typing import Any

from chains.notices import Notice

_PLAIN: dict[str, str] = {
    each: each
    for each in (
        Notice("input.required", "Field required"),
        Notice("input.not_a_string", "Input should be a valid string"),
        Notice("input.not_a_list", "Input should be a valid list"),
        Notice("input.not_a_dictionary", "Input should be a valid dictionary"),
        Notice("input.not_an_integer", "Input should be a valid integer"),
        Notice("input.not_a_number", "Input should be a valid number"),
        Notice("input.not_a_boolean", "Input should be a valid boolean"),
        Notice(
            "input.no_fields", "Input should be a valid dictionary or object to extract fields from"
        ),
        Notice("input.not_json", "JSON decode error"),
        Notice("input.not_finite", "Input should be a finite number"),
        Notice(
            "input.not_whole",
            "Input should be a valid integer, got a number with a fractional part",
        ),
        Notice("input.empty", "String should have at least 1 character"),
        Notice(
            "input.unreadable_integer",
            "Input should be a valid integer, unable to parse string as an integer",
        ),
        Notice(
            "input.unreadable_number",
            "Input should be a valid number, unable to parse string as a number",
        ),
        Notice(
            "input.unreadable_boolean", "Input should be a valid boolean, unable to interpret input"
        ),
    )
}


def problem_of(fault: Mapping[str, Any]) -> str:
    """In pydantic's own words. The rarer of its faults stay a plain string."""
    match fault["type"], fault.get("ctx"):
        case "extra_forbidden", _:
            return Notice("input.unknown_field", "unknown field")
        case "value_error", {"error": error}:
            return str(error)
        case "model_type", {"class_name": name}:
            return Notice(
                "input.not_an_object",
                "Input should be a valid dictionary or instance of {name}",
                name=name,
            )
        case "too_short", {"field_type": kind, "min_length": 1}:
            return Notice(
                "input.no_items",
                "{kind} should have at least 1 item after validation, not 0",
                kind=kind,
            )
        case "string_too_long", {"max_length": limit}:
            return Notice(
                "input.too_long", "String should have at most {limit} characters", limit=limit
            )
        case "too_long", {"field_type": kind, "max_length": limit, "actual_length": int(count)}:
            return Notice(
                "input.too_many",
                "{kind} should have at most {limit} items after validation, not {count}",
                kind=kind,
                limit=limit,
                count=count,
            )
        case "literal_error" | "enum", {"expected": choices}:
            return Notice("input.not_a_choice", "Input should be {choices}", choices=choices)
        case "string_pattern_mismatch", {"pattern": pattern}:
            return Notice(
                "input.pattern", "String should match pattern '{pattern}'", pattern=pattern
            )
        case "greater_than", {"gt": int(limit)}:
            return Notice("input.not_above", "Input should be greater than {limit}", limit=limit)
        case "greater_than_equal", {"ge": int(limit)}:
            return Notice(
                "input.too_small", "Input should be greater than or equal to {limit}", limit=limit
            )
        case "less_than_equal", {"le": int(limit)}:
            return Notice(
                "input.too_large", "Input should be less than or equal to {limit}", limit=limit
            )
    return _PLAIN.get(fault["msg"], fault["msg"])
