import operator
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chains.assistant.tools.calculator import calculate
from chains.errors import InputError, ToolError

RIGHT = {
    "10+20*3": 70,
    "0.1+0.2": 0.3,
    "1.1*3": 3.3,
    "1/3*3": 1,
    "1/3": 1 / 3,
    "(25+18)/2": 21.5,
    "（２５＋１８）÷２＝？": 21.5,
    "\ufeff 3×4 \r\n": 12,
    "3 x 4": 12,
    "2^10": 1024,
    "2^3^2": 512,
    "-2^2": -4,
    "2^-2": 0.25,
    "5²+2⁻¹": 25.5,
    "1½*2": 3,
    "pow(2,100)": str(2**100),
    "12345678901234567.89+0.01": "12345678901234567.9",
    "0.12345678901234567891*2": "0.24691357802469135782",
    "1,234,567+1": 1234568,
    "09+1.05": 10.05,
    "1e-05*1e5": 1,
    "200*15%": 30,
    "100*(1+5%)": 105,
    "10%3": 1,
    "10 % -3": -2,
    "7//2": 3,
    "SQRT(16)": 4,
    "math.sqrt(2)": 1.4142135623731,
    "sqrt(2)^2": 2,
    "2√9": 6,
    "2(3+4)": 14,
    "(1+1)(2+2)": 8,
    "2π": 6.28318530717959,
    "sin(pi)": 0,
    "cos(pi/2)": 0,
    "sin(30°)": 0.5,
    "tan(pi/4)": 1,
    "sin(1e-20)": 1e-20,
    "log(e)": 1,
    "log(8, 2)": 3,
    "log10(1000)": 3,
    "log2(8)": 3,
    "atan2(1,1)*4": 3.14159265358979,
    "abs(-3.5)": 3.5,
    "round(2.5)": 3,
    "round(2.675, 2)": 2.68,
    "max(1,200)": 200,
    "5!": 120,
    "(-8)^(1/3)": -2,
    "(-1)^(10^30)": 1,
    "round(1000*(1+0.05/365)^10950, 2)": 4481.23,
    "round((1+1/10^12)^(10^12), 9)": 2.718281828,
}


@pytest.mark.parametrize(("expression", "expected"), RIGHT.items())
def test_right_values(expression, expected):
    result = calculate(expression)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("9^9^9^9", "too large"),
        ("pow(10, 10^100)", "too large"),
        ("10^3999*10^3999", "too large"),
        ("1e999999999", "too large"),
        ("1e-999999999", "too large"),
        ("99999999!", "too large"),
        ("round(1, 10^9)", "too large"),
        ("1/0", "divides by zero"),
        ("sqrt(-1)", "not defined"),
        ("(-4)^0.5", "not defined"),
        ("tan(pi/2)", "not defined"),
        ("sqrt(1, 2)", "number or kind of arguments"),
        ("y+1", "'y' is unknown"),
        ("open(1)", "'open' is unknown"),
        ("'a'*9", "not arithmetic"),
        ("(1).real", "not arithmetic"),
        ("sqrt", "not arithmetic"),
        ("1 # +2", "not arithmetic"),
        ("1,5+2", "not arithmetic"),
        ("1<<9999", "not arithmetic"),
        ("2j", "not arithmetic"),
    ],
)
def test_refusals_name_the_cause(expression, cause):
    with pytest.raises(ToolError, match=cause):
        calculate(expression)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(*[st.decimals("0.01", 10**6, places=2)] * 2, st.sampled_from("+-*/"))
def test_decimal_arithmetic_is_exact(left, right, sign):
    apply = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}[sign]
    exact = apply(Fraction(left), Fraction(right))
    assert float(calculate(f"{left}{sign}{right}")) == float(exact)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*"0129.+-*/^%()!,e √²½\0", "pi", "sqrt(", "log(", "round("])))
def test_any_text_gives_a_number_or_a_refusal(parts):
    try:
        assert isinstance(calculate("".join(parts)), int | float | str)
    except ToolError as error:
        assert "Cannot calculate" in str(error)


async def test_an_unknown_argument_is_refused_by_name(use):
    with pytest.raises(InputError, match="precision: unknown field"):
        await use("calculator", {"expression": "1", "precision": 2})
