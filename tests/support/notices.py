"""Finds a notice by its code where only its text arrives: a terminal, a page, a reply or a log."""

import ast
import re
from functools import cache
from pathlib import Path
from string import Formatter

ROOT = Path(__file__).parents[2]


@cache
def _sources():
    files = *ROOT.glob("app/**/*.py"), *ROOT.glob("chains/**/*.py")
    return [file.read_text("utf-8") for file in files]


def makes_a_notice(call):
    match call.func:
        case ast.Name("Notice"):
            return True
        case ast.Attribute(ast.Name(owner), "of"):
            return owner.endswith("Error")
    return False


@cache
def _template(code):
    for source in _sources():
        for call in ast.walk(ast.parse(source)) if f'"{code}"' in source else ():
            match call:
                case ast.Call(_, [ast.Constant(found), text]) if found == code and makes_a_notice(
                    call
                ):
                    return text.value
    raise LookupError(f"No notice has the code {code}.")


def notice(code, **values):
    """A pattern for the notice's English, however it is worded today.

    Each value must be a part of that parameter. Use it as `notice(...).search(text)`, as `match=`
    in `pytest.raises`, or in Playwright's `to_contain_text`.
    """
    parts = list(Formatter().parse(_template(code)))
    assert values.keys() <= {name for _, name, _, _ in parts}, f"{code} has other parameters"
    pattern = ""
    for literal, name, spec, _ in parts:
        # A terminal indents the later lines.
        pattern += r"\n *".join(map(re.escape, literal.split("\n")))
        if isinstance(value := values.get(name), int):
            pattern += rf"(?<![\d,]){re.escape(format(value, spec))}(?!,?\d)"
        elif name:
            pattern += f".*?{re.escape(str(value))}.*?" if name in values else ".*?"
    return re.compile(pattern.removeprefix(".*?"))
