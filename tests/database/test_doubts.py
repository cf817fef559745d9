"""Which queries a doubt or a note bears on, and what each caller is told of it."""

from contextlib import closing

import pytest

from chains.caller import Caller, RoleScope, acting_as
from chains.database import Database
from chains.database.access.titles import units_in
from chains.errors import AmbiguousFileError, ConfigurationError
from chains.knowledge.options import KnowledgeOptions
from chains.knowledge.retrieval.index_cache import IndexCache
from chains.notices import Notice
from chains.spreadsheets.reading import Cell, Choice, Doubt, Note

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quick_reader")]

FILES = {
    "sales.csv": "day,shop,amount\n01/02/2026,East,10\n01/03/2026,West,25\n01/04/2026,East,7\n",
    "shops.csv": "shop,staff\nEast,3\nWest,8\nNorth,2\n",
}
FOOD = (
    "Quimby's stall in USD thousands\n\nitem,amount\nFruit,\napple,13\npear,27\nplum,8\n"
    "Veg,\nleek,44\nkale,19\nbean,6\n\nNote: Otto grows the kale\n"
)
MONTHS = "SELECT month(day) FROM sales ORDER BY amount"


def text(words):
    return Notice("files.on_table", "{words}", words=words)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("doubts")
    for name, content in FILES.items():
        (folder / name).write_text(content)
    return folder


@pytest.fixture(scope="module")
def opened(folder):
    with closing(Database(folder)) as database:
        yield database


@pytest.fixture(scope="module")
def food(tmp_path_factory):
    (file := tmp_path_factory.mktemp("food") / "food.csv").write_text(FOOD)
    with closing(Database(file)) as database:
        yield database


@pytest.fixture
async def shops(opened, monkeypatch):
    """Its reading, to which a test may add whatever the reader could."""
    await opened.catalog()
    (read,) = (each for each in opened.files.reading.tables if each.name == "shops")
    monkeypatch.setattr(read, "doubts", [])
    monkeypatch.setattr(read, "notes", [])
    return read


def row_doubt():
    choices = [Choice(text(each), {"rows": {"4:North": each}}) for each in ("keep", "leave_out")]
    return Doubt(text("Is North a total?"), [], [Cell("North", "A4")], choices, True)


async def refusal(database, sql):
    with pytest.raises(AmbiguousFileError) as refused:
        await database.query(sql)
    return refused.value


async def test_each_choice_settles_its_doubt_in_a_copy_of_its_own(opened, folder):
    assert (await opened.query("SELECT count(*), sum(amount) FROM sales")).rows == [[3, 42]]
    error = await refusal(opened, MONTHS)
    (doubt,) = error.doubts
    assert (doubt["database"], doubt["table"], doubt["columns"]) == ("default", "sales", ["day"])
    assert {"text": "01/02/2026", "address": "A2"} in doubt["cells"]
    assert all(choice["label"] in str(error) for choice in doubt["choices"])
    one, other = (Database(folder, reading=choice["reading"]) for choice in doubt["choices"])
    with closing(one), closing(other):
        found = [(await each.query(MONTHS)).rows for each in (one, other, one)]
        assert sorted(found[:2]) == [[[1], [1], [1]], [[4], [2], [3]]] and found[2] == found[0]
        assert len({each.view().fingerprint for each in (opened, one, other)}) == 3
    await refusal(opened, MONTHS)


async def test_a_doubt_about_rows_stops_totals_and_warns_of_lists(opened, shops):
    shops.doubts.append(row_doubt())
    for sql in ("SELECT count(*) FROM shops", "SELECT shop FROM shops ORDER BY staff LIMIT 1"):
        assert (await refusal(opened, sql)).doubts[0]["table"] == "shops"
    listed = await opened.query("SELECT shop FROM shops")
    assert len(listed.rows) == 3 and listed.warnings == listed.notes
    assert listed.warnings == ('shops: Is North a total? The cells: "North" (A4).',)
    assert (await opened.query("SELECT count(*) FROM sales")).warnings == ()


async def test_rows_without_figures_stop_a_count_and_no_sum(food):
    for sql in ("SELECT count(*) FROM food", "SELECT max(item) FROM food"):
        await refusal(food, sql)
    summed = await food.query("SELECT sum(amount), min(amount), count(amount) FROM food")
    assert (summed.rows, summed.warnings) == ([[117, 6, 6]], ())
    (warning,) = (await food.query("SELECT item, sum(amount) FROM food GROUP BY 1")).warnings
    assert "headings of sections" in warning


@pytest.mark.parametrize(
    "scope",
    [RoleScope(hidden_columns=("food.item",)), RoleScope(row_filters=(("food", "amount > 20"),))],
)
async def test_one_who_sees_a_part_has_only_the_units_of_the_title(food, scope):
    assert "Otto" in (await food.catalog()).tables[0].comment
    with acting_as(Caller(scopes={"default": scope})):
        (listed,), (queried,) = (
            (await food.catalog()).tables,
            food.view().tables_read_by("SELECT amount FROM food"),
        )
    assert listed.comment == queried.comment == "USD thousands"


@pytest.mark.parametrize(
    ("title", "units"),
    [
        ("Costs (in millions of dollars); £'000", "in millions of dollars; £'000"),
        ("华东销售表; 单位：万元", "万元"),
        ("Thousands of orders in March; 奖金五万元; 罚款5万元", ""),
    ],
)
def test_the_units_of_a_title(title, units):
    assert units_in(title) == units


async def test_a_note_is_only_on_results_that_it_bears_on(opened, shops):
    shops.notes += [
        Note(text("on staff"), ["staff"]),
        Note(text("on all")),
        Note(text("on the layout"), is_warning=False),
    ]
    for sql, notes in {
        "SELECT count(*) AS staff FROM shops": ["on all"],
        "SELECT * FROM shops": ["on staff", "on all"],
        "SELECT amount FROM sales": [],
    }.items():
        assert (await opened.query(sql)).warnings == tuple(f"shops: {each}" for each in notes)
    table = next(each for each in (await opened.catalog()).tables if each.name == "shops")
    assert opened.view().notes_on(table) == shops.notes


EARLY = "shop IN (SELECT shop FROM sales WHERE day < DATE '2026-02-01')"


@pytest.mark.parametrize(
    ("scope", "sql", "table", "columns"),
    [
        (RoleScope(hidden_columns=("sales.shop",)), MONTHS, "sales", ["day"]),
        (RoleScope(row_filters=(("sales", "amount > 8"),)), MONTHS, "sales", ["day"]),
        (
            RoleScope(hidden_columns=("sales.day",), row_filters=(("sales", "month(day) = 1"),)),
            "SELECT count(*) FROM sales",
            "sales",
            [],
        ),
        (RoleScope(tables=("shops",), row_filters=(("shops", EARLY),)), "FROM shops", "", []),
    ],
)
async def test_one_who_sees_a_part_is_refused_and_shown_no_cell(opened, scope, sql, table, columns):
    with acting_as(Caller(scopes={"default": scope})):
        error = await refusal(opened, sql)
        listed = [opened.view().doubts_on(each) for each in (await opened.catalog()).tables]
    (doubt,) = error.doubts
    assert (doubt["table"], doubt["columns"]) == (table, columns)
    assert doubt["cells"] == doubt["choices"] == []
    told = f"{error} {error.doubts} {listed}"
    assert "2026" not in told and ("day" in told) == bool(columns)
    assert ("sales" in told) == bool(table)


async def test_a_filter_on_another_column_asks_nothing(opened):
    scope = RoleScope(row_filters=(("sales", "shop IN (SELECT shop FROM sales WHERE amount > 8)"),))
    with acting_as(Caller(scopes={"default": scope})):
        assert (await opened.query("SELECT sum(amount) FROM sales")).rows == [[42]]


async def test_a_preview_reads_a_guess_and_a_profile_does_not(opened, shops):
    shops.doubts.append(row_doubt())
    assert len((await opened.query("FROM sales", internal=True)).rows) == 3
    database = await IndexCache(opened, KnowledgeOptions(sampling_wait=60), None).open("", "sales")
    described = database.schema.descriptions.whole
    assert "'West'" in described and described.count(" rows)") == 1
    assert "2026" not in described and "North" not in described


async def test_a_choice_that_matches_nothing_is_told_with_the_names(folder):
    tables = {"sale.csv": {"heading_row": 1}, "sales.csv": {"columns": {"Day": {"type": "text"}}}}
    tables["shops.csv"] = {"rows": {"2": "keep", "3:West": "keep", "4:South": "leave_out"}}
    with closing(Database(folder, reading={"tables": tables})) as database:
        await database.catalog()
        source, column, row = database.files.unmatched_choices()
    assert "'sale.csv'" in source and "sales.csv, shops.csv" in source
    assert "4:South" in row and "There are: 4:North" in row
    assert "Day" in column and "There are: day, " in column


def test_a_reading_is_checked_and_is_only_for_files(folder):
    with pytest.raises(ConfigurationError, match=r"reading\.date_order: Input should be"):
        Database(folder, reading={"date_order": "dmy"})
    with pytest.raises(ConfigurationError, match="not a spreadsheet"):
        Database("sqlite:///shop.db", reading={"date_order": "day_first"})
