import pytest

from chains.database.results import QueryResult
from chains.sql.evaluation.scoring import is_ordered, same_rows


def result(rows, kind="unknown"):
    return QueryResult([{"name": "", "type": kind}] * len(rows[0]), rows)


@pytest.mark.parametrize(
    ("expected", "actual", "in_any_order", "in_order"),
    [
        ([[1, "a"], [2, "b"]], [["a", 1], ["b", 2]], True, True),
        ([[1], [2]], [[2], [1]], True, False),
        ([[1, 2], [2, 3], [3, 1]], [[3, 2], [2, 1], [1, 3]], True, False),
        ([[1, "a"], [2, "b"]], [[1, "b"], [2, "a"]], False, False),
        ([[1], [1], [2]], [[1], [2], [2]], False, False),
        ([[1]], [[1, 1]], False, False),
        ([[3, 0.1 + 0.2]], [[3.0, 0.3]], True, True),
        ([[0.3]], [[0.3001]], False, False),
        ([[None]], [[0]], False, False),
        ([["1"]], [[1]], False, False),
        ([[0] * 30 + [1]], [[0] * 30 + [2]], False, False),
    ],
)
def test_results_are_compared_as_bags_of_rows(expected, actual, in_any_order, in_order):
    assert same_rows(result(expected), result(actual), ordered=False) == in_any_order
    assert same_rows(result(expected), result(actual), ordered=True) == in_order


@pytest.mark.parametrize(
    ("exact", "other", "same"),
    [
        ("3.00", 3, True),
        ("0.33333333333333333333", 1 / 3, True),
        ("9007199254740993", 2**53, False),
    ],
)
def test_decimals_are_numbers(exact, other, same):
    assert same_rows(result([[exact]], "decimal"), result([[other]]), ordered=True) == same


@pytest.mark.parametrize(
    ("sql", "ordered"),
    [
        ("select a from t order  by a;", True),
        ("SELECT a FROM t UNION SELECT a FROM u ORDER BY 1", True),
        ("(SELECT a FROM t ORDER BY a)", True),
        ("SELECT a FROM t WHERE a = (SELECT a FROM t ORDER BY a LIMIT 1)", False),
        ("SELECT rank() OVER (ORDER BY a), 'order by' FROM t", False),
    ],
)
def test_only_the_outermost_order_by_counts(sql, ordered):
    assert is_ordered(sql, "sqlite") == ordered
