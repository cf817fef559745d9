"""A `reading` from outside is checked, and changed by a merge patch."""

import copy

import pytest

from chains.errors import InputError
from chains.spreadsheets.given_choices import checked_choices, patched_choices


def of_table(**chosen):
    return {"tables": {"a.csv": chosen}}


def nested(depth):
    value = {"x": 1}
    for _ in range(depth):
        value = {"tables": value}
    return value


def test_every_kind_of_choice_is_taken():
    given = {"date_order": "day_first", "encoding": "gbk", "years_from": 1930} | of_table(
        heading_row=0,
        side_by_side=False,
        rows={"12": "keep", "13:合计: all": "leave_out"},
        columns={"day": {"type": "date", "decimal_mark": ",", "fill": True}},
    )
    assert checked_choices(given) == patched_choices({}, given) == given


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ([], "reading: "),
        ({"date_ordr": "day_first"}, "reading.date_ordr: unknown field"),
        ({"date_order": "dmy"}, "reading.date_order: Input should be 'day_first'"),
        ({"years_from": "1930"}, "reading.years_from: "),
        ({"years_from": 30}, "reading.years_from: it must be from 1000"),
        ({"encoding": "zlib"}, "reading.encoding: no encoding"),
        ({"encoding": "a\0"}, "reading.encoding: no encoding"),
        (of_table(heading_row=True), "a.csv.heading_row: "),
        (of_table(heading_row=-1), "a.csv.heading_row: it must be from 0"),
        (of_table(rows={"Total": "keep"}), "a.csv.rows.Total: name a row by its number"),
        (of_table(rows={"012": "keep"}), "a.csv.rows.012: "),
        (of_table(rows={"3": "drop"}), "a.csv.rows.3: Input should be 'keep'"),
        (of_table(columns={"a": {"kind": "text"}}), "columns.a.kind: unknown field"),
        (of_table(columns={"a": {"years_from": 1}}), "columns.a.years_from: "),
        (of_table(rows={str(n): "keep" for n in range(1, 5002)}), "at most 5,000 rows"),
        (of_table(rows={"1:" + "长" * 400_000: "keep"}), "over 1 MB"),
        (of_table(rows={"1:\ud800": "keep"}), "reading"),
        (nested(5000), "unknown field"),
    ],
)
def test_a_fault_is_named(given, told):
    for take in (checked_choices, lambda patch: patched_choices({}, patch)):
        with pytest.raises(InputError) as refused:
            take(given)
        assert told in str(refused.value)
        assert len(str(refused.value).encode()) < 1000


def test_a_patch_adds_replaces_and_removes_and_leaves_the_original():
    before = {"date_order": "day_first"} | of_table(rows={"3": "keep", "4": "keep"})
    kept = copy.deepcopy(before)
    patch = {"decimal_mark": ","} | of_table(rows={"3": None, "4": "leave_out"})
    assert patched_choices(before, patch) == {
        "date_order": "day_first",
        "decimal_mark": ",",
        **of_table(rows={"4": "leave_out"}),
    }
    emptied = {"date_order": None} | of_table(rows={"3": None, "4": None})
    assert patched_choices(before, emptied) == {}
    assert before == kept
