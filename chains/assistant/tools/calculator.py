"""Arithmetic in exact fractions. Only roots, logarithms and trigonometry go through floats."""

import ast
import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal, Inexact
from fractions import Fraction
from typing import Any

from pydantic import Field
from simpleeval import FunctionNotDefined, InvalidExpression, NameNotDefined, SimpleEval

from chains.assistant.tool_runner import MAX_EXACT_INTEGER
from chains.errors import ToolError
from chains.notices import Notice
from chains.runtime.schemas import Request
from chains.text.characters import narrow

MAX_DIGITS = 4000
# A fraction whose terms pass this, as in daily compounding over years, goes on as a float.
_MAX_BITS = int(MAX_DIGITS * math.log2(10))

Number = Fraction | float


class Arguments(Request):
    """Calculate an arithmetic expression exactly. Has + - * / % ^, sqrt, sin, cos, tan (radians),
    ln, log10, log(x, base), pow, abs, round, pi and e."""

    expression: str = Field(min_length=1, max_length=2000, description="Such as (25+18)/2")


def calculate(expression: str) -> int | float | str:
    source = _as_python(expression)
    try:
        tree = ast.parse(source, mode="eval").body
        return _present(_Evaluator().eval(source, tree))  # type: ignore[no-untyped-call]
    except ZeroDivisionError:
        problem: str = Notice("tools.divides_by_zero", "it divides by zero")
    except OverflowError:
        problem = Notice(
            "tools.number_too_large",
            "a number in it is too large (exact results have up to {digits} digits)",
            digits=MAX_DIGITS,
        )
    except ValueError:
        problem = Notice(
            "tools.undefined", "a function or power in it is not defined for that value"
        )
    except TypeError:
        problem = Notice(
            "tools.wrong_arguments", "a function in it has the wrong number or kind of arguments"
        )
    except (NameNotDefined, FunctionNotDefined) as error:
        name = error.name if isinstance(error, NameNotDefined) else error.func_name
        problem = Notice(
            "tools.unknown_name",
            "'{name}' is unknown. Known names: {known}",
            name=name,
            known=[*_NAMES, *_FUNCTIONS],
        )
    except (RecursionError, MemoryError):
        problem = Notice("tools.too_deep", "it is nested too deeply")
    except (SyntaxError, InvalidExpression):
        problem = Notice(
            "tools.not_arithmetic", "it is not arithmetic. Write it like (25+18)/2 or sqrt(2)*pi"
        )
    raise ToolError.of(
        "tools.cannot_calculate", "Cannot calculate the expression: {problem}.", problem=problem
    )


_SYMBOLS = str.maketrans(
    {"×": "*", "✕": "*", "·": "*", "÷": "/", "−": "-", "–": "-", "^": "**", "π": "pi", "。": "."}
    | dict.fromkeys("[{【", "(")
    | dict.fromkeys("]}】", ")")
)
_NUMBER = r"\d+(?:\.\d+)?"
_REWRITES = [
    (r"[=?\s]+$|^[=\s]+|\bmath\.", ""),
    (r"(?<![\w.])(?<!e[+-])0+(?=\d)", ""),
    (r"(?<=[\d)])\s*x\s*(?=[\d(])", "*"),
    # "10%-3" stays a percentage; "10 % -3" is a remainder.
    (rf"({_NUMBER})(?:%(?!\s*[\w(.])|\s%(?=\s*(?:[)*/,]|$)))", r"(\1/100)"),
    (rf"({_NUMBER})\s*°", r"radians(\1)"),
    (rf"({_NUMBER})!", r"factorial(\1)"),
    (rf"√\s*({_NUMBER})", r"√(\1)"),
    (r"(?<=[\d)])\s*(?=√|pi\b)|(?<=\))\s*(?=\()|(\b\d+)\s*(?=\()", r"\1*"),
    ("√", "sqrt"),
]


def _as_python(expression: str) -> str:
    # NFKC alone would turn 2² into 22, and 1½ into 11/2.
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", expression)
    text = re.sub(r"(\d*)([¼-¾⅐-⅞])", r"(\1+\2)", text)
    text = narrow(text).replace("⁄", "/").lower().translate(_SYMBOLS)
    text = " ".join(text.replace("\ufeff", "").split())
    if not re.search(r"\b(pow|log|round|min|max|atan2) ?\(", text):
        text = re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    # To Python, "#" would hide the rest of the expression.
    return text.replace("#", "$")


def _power(base: Number, exponent: Number) -> Number:
    if isinstance(base, Fraction) and exponent == int(exponent):
        if base in (0, 1, -1) or (_bits(base) - 1) * abs(int(exponent)) <= _MAX_BITS:
            return base ** int(exponent)
    elif base < 0 and isinstance(exponent, Fraction) and exponent.denominator % 2:
        return math.pow(-base, exponent) * (-1 if exponent.numerator % 2 else 1)
    if isinstance(base, Fraction) and abs(base - 1) < 0.5:
        # Rounding a base near 1 first would multiply its error by the exponent.
        return math.exp(exponent * math.log1p(base - 1))
    return math.pow(base, exponent)


def _bits(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def _sqrt(value: Number) -> Number:
    if isinstance(value, Fraction):
        root = Fraction(math.isqrt(value.numerator), math.isqrt(value.denominator))
        if root * root == value:
            return root
    return math.sqrt(value)


def _circular(function: Callable[[float], float]) -> Callable[[Number], float]:
    """Pi is not exact as a float, so a result within the angle's own rounding error is zero."""

    def snapped(angle: Number) -> float:
        value = function(float(angle))
        return 0.0 if abs(value) < min(math.fabs(angle) * 1e-15, 1e-9) else value

    return snapped


def _tan(angle: Number) -> float:
    if not (cosine := _circular(math.cos)(angle)):
        raise ValueError
    return _circular(math.sin)(angle) / cosine


def _whole(value: Number, limit: int) -> int:
    if value != int(value):
        raise ValueError
    if abs(int(value)) > limit:
        raise OverflowError
    return int(value)


def _round(value: Number, digits: Number = 0) -> Fraction:
    """Halves go away from zero, as at school and in spreadsheets."""
    scale = Fraction(10) ** _whole(digits, MAX_DIGITS)
    rounded = math.floor(abs(Fraction(value)) * scale + Fraction(1, 2)) / scale
    return rounded if value >= 0 else -rounded


def _log(value: Number, base: Number = math.e) -> float:
    return math.log(int(value) if value == int(value) else value, base)


_NAMES = {"pi": math.pi, "e": math.e}
_PLAIN = "asin acos atan atan2 sinh cosh tanh exp log10 log2 floor ceil degrees radians"
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": _sqrt,
    "sin": _circular(math.sin),
    "cos": _circular(math.cos),
    "tan": _tan,
    "log": _log,
    "ln": _log,
    "lg": math.log10,
    "pow": _power,
    "abs": abs,
    "round": _round,
    "min": min,
    "max": max,
    "factorial": lambda value: math.factorial(_whole(value, MAX_DIGITS)),
    **{name: getattr(math, name) for name in _PLAIN.split()},
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class _Evaluator(SimpleEval):
    """Knows numbers, names, operators and calls, and checks the size of every value."""

    def __init__(self) -> None:
        super().__init__(_OPERATORS, _FUNCTIONS, _NAMES)  # type: ignore[no-untyped-call]
        kinds = (ast.Name, ast.UnaryOp, ast.BinOp, ast.Call)
        self.nodes: dict[type, Any] = {kind: self.nodes[kind] for kind in kinds}
        self.nodes[ast.Constant] = self._read_number

    def _read_number(self, node: ast.Constant) -> Fraction:
        if type(node.value) is int:
            return Fraction(node.value)
        if type(node.value) is not float:
            raise SyntaxError
        written = Decimal(self.expr.encode()[node.col_offset : node.end_col_offset].decode())
        if abs(written.adjusted()) > MAX_DIGITS:
            raise OverflowError
        return Fraction(written)

    def _eval(self, node: ast.AST) -> Number:
        value = super()._eval(node)  # type: ignore[no-untyped-call]
        if isinstance(value, float):
            if not math.isfinite(value):
                raise OverflowError
            return value
        if not isinstance(value, int | Fraction):
            raise SyntaxError
        exact = Fraction(value)
        return exact if _bits(exact) <= _MAX_BITS else float(exact)


def _present(value: Number) -> int | float | str:
    """A JSON number, or a string where a JSON number would lose digits of an exact result."""
    if isinstance(value, float):
        # The last digit of a float is noise: sqrt(2)^2 is 2.
        rounded = float(f"{value:.15g}")
        return int(rounded) if rounded.is_integer() and abs(rounded) < 1e15 else rounded
    if value.denominator == 1:
        return int(value) if abs(value) <= MAX_EXACT_INTEGER else str(value)
    context = Context(prec=40)
    decimal = context.divide(value.numerator, value.denominator)
    if not -300 < decimal.adjusted() < 15:
        return str(decimal)
    nearest = float(value)
    return nearest if context.flags[Inexact] or Decimal(repr(nearest)) == decimal else str(decimal)
