"""What the manual shows is pinned in contract.txt, so that none of it goes unnoticed.

Each line is `OWNER: FACT FACT ...`. A field's facts are `name:type` or `name:choice`,
`name=default`, `name?` (may be left out) and `name!` (always there).

`python -m tests.test_contract` adds what is new, and never
removes. Delete a released fact by hand, with the upgrade step in CHANGELOG.md.
"""

import inspect
import json
import pkgutil
import re
from collections import defaultdict
from pathlib import Path
from typing import get_args

import typer.main
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

from app.cli import cli
from app.http.routes.runnables.mounting import mounted_in
from app.server import create_app
from app.settings import VARIABLES, Settings

ROOT = Path(__file__).parents[1]
PIN = ROOT / "tests/contract.txt"
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("client/*.md")]
MANUAL = "\n".join(page.read_text("utf-8") for page in PAGES)
CODE = " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", MANUAL))
WORDS = set(re.findall(r"\w+", CODE))
EVERYTHING_ON = {
    "base_url": "http://127.0.0.1:9/v1",
    "model": "unused",
    "files_root": ROOT / "tests",
    "fetch_hosts": ["127.0.0.1"],
    "roles": {"staff": {}},
    "oidc": {
        "issuer": "https://127.0.0.1:9",
        "client_id": "unused",
        "client_secret": "unused",
        "public_url": "https://127.0.0.1:9",
        "session_secret": "s" * 32,
        "default_role": "staff",
    },
}


def alternatives(schema, definitions):
    if "$ref" in schema:
        return alternatives(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    either = schema.get("anyOf") or schema.get("oneOf", ())
    return [each for one in either for each in alternatives(one, definitions)] or [schema]


def shape(schema, definitions, side, place=""):
    """A JSON schema's types, choices, defaults and fields, as facts that a schema may add to."""
    if "default" in schema:
        yield f"{place}={json.dumps(schema['default'], separators=',:')}"
    for one in alternatives(schema, definitions):
        if "items" in one:
            yield from shape(one["items"], definitions, side, f"{place}[]")
        elif "properties" in one:
            for name, field in one["properties"].items():
                if name in WORDS:
                    yield from shape(field, definitions, side, f"{place}.{name}".lstrip("."))
                    # An input must stay optional, and an output must stay present.
                    required = name in one.get("required", ())
                    if required == (side == "output") and "default" not in field:
                        yield f"{place}.{name}{'!' if required else '?'}".lstrip(".")
        else:
            kinds = one.get("enum", [one.get("type", "any")])
            # In the pin, a space ends a fact.
            yield from (f"{place}:{kind}".replace(" ", "_") for kind in kinds)


def routes():
    app = create_app(Settings(**EVERYTHING_ON))
    mounted = {route.path: route for route in mounted_in(app)}
    for route in iter_route_contexts(app.routes):
        path = re.sub(r"{.*?}", "*", route.path)
        shown = re.search(re.escape(path).replace(r"\*", r"[^/ ]+") + r"(?![\w/-])", CODE)
        methods = getattr(route, "methods", None) or ([] if path in mounted else ["ANY"])
        if shown:
            yield from ((f"route {path}", method) for method in methods if method != "HEAD")
    # All Runnables have the same endpoints, so one stands for all.
    for route in iter_route_contexts(mounted["/sql"].router().routes):
        if "/c/" not in route.path:
            yield "endpoints", route.path.split("/")[2]
    for path, route in mounted.items():
        for side in ("input", "output"):
            schema = getattr(route.runnable, f"{side}_schema").model_json_schema()
            for fact in set(shape(schema, schema.get("$defs", {}), side)) - {":any"}:
                yield f"{side} {path}", fact


def sections_in(annotation):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for each in get_args(annotation) for section in sections_in(each)]


def settings(section=Settings, place=""):
    variables = {} if place else {name: variable for variable, name in VARIABLES.items()}
    for name, field in section.model_fields.items():
        if name in variables:
            yield f"setting {name}", variables[name]
        else:
            yield f"settings [{place}]", name
        for inner in sections_in(field.annotation):
            yield from settings(inner, f"{place}.{name}".lstrip("."))


def commands(command, name="askserve"):
    """All of them, since `--help` is a part of the manual."""
    for each in command.params:
        yield from ((name, flag) for flag in each.opts if flag.startswith("-"))
    for word, inner in getattr(command, "commands", {}).items():
        yield name, word
        yield from commands(inner, f"{name} {word}")


def error_codes():
    """Those in the manual's tables of statuses, as long as the source has them."""
    files = [file for folder in ("app", "chains") for file in (ROOT / folder).rglob("*.py")]
    literals = {word for file in files for word in re.findall(rb'"(\w+)"', file.read_bytes())}
    for status, cell in re.findall(r"\| ([45]\d\d) \|([^|\n]*)", MANUAL):
        for code in re.findall(r"`(\w+)`", cell):
            if code.encode() in literals:
                yield f"error {status}", code


def has(owner, name):
    """Whether a module, class or function has this attribute, field or parameter."""
    try:
        value = pkgutil.resolve_name(owner)
    except (ImportError, AttributeError):
        return False
    if hasattr(value, name) or name in getattr(value, "__annotations__", ()):
        return True
    if inspect.isclass(value):
        value = value.__init__
        if inspect.isfunction(value) and name in value.__code__.co_names:
            return True
    return inspect.isfunction(value) and name in inspect.signature(value).parameters


def python_names(pin):
    """What the examples import. The names that only prose gives are pinned by hand."""
    imports = re.findall(r"(?m)^from ((?:app|chains|askserve_client)\S*) import (.+)", MANUAL)
    named = {(f"python {module}", name) for module, names in imports for name in names.split(", ")}
    for owner, name in named | pin:
        if owner.startswith("python ") and has(owner.removeprefix("python "), name):
            yield owner, name


def pinned():
    lines = (line.split(": ", 1) for line in PIN.read_text("utf-8").splitlines())
    return {(owner, fact) for owner, facts in lines for fact in facts.split()}


def current():
    found = routes(), settings(), commands(typer.main.get_command(cli)), error_codes()
    return {*python_names(pinned())}.union(*found)


def as_lines(facts):
    by_owner = defaultdict(list)
    for owner, fact in sorted(facts):
        by_owner[owner].append(fact)
    return [f"{owner}: {' '.join(facts)}" for owner, facts in by_owner.items()]


def test_what_the_manual_shows_is_as_pinned():
    then, now = pinned(), current()
    assert as_lines(then - now) == [], "gone from the product or the manual, which breaks programs"
    assert as_lines(now - then) == [], "new: run `python -m tests.test_contract`"


if __name__ == "__main__":
    PIN.write_text("\n".join(as_lines(pinned() | current())) + "\n", "utf-8")
