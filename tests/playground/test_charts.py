"""A chart shows what the rows say, and says what it leaves out."""

import json
import struct
from random import Random

import pytest
from playwright.sync_api import expect

from tests.support import database_servers
from tests.support.browser import ask, button, download
from tests.support.results import show
from tests.support.scripted_model import run_sql
from tests.support.service import Service

DRAWN = """(figure) => {
  const { config, data, scales } = Chart.getChart(figure.querySelector("canvas"));
  const texts = (selector) => [...figure.querySelectorAll(selector)].map((each) => each.innerText);
  return {
    kind: config.type,
    labels: data.labels,
    lines: Object.fromEntries(data.datasets.map((each) => [each.label, each.data])),
    axes: Object.values(scales).map((axis) => axis.options.title.text),
    notes: texts("figcaption small").map((note) => note.trim()),
    kinds: texts(".segments button"),
  };
}"""
MONTHS = ["2025-09", "2025-10", "2025-11", "2025-12", "2026-01", "2026-02"]
SPRING = ["2026-03", "2026-04", "2026-05"]


def drawn(within):
    expect(within.locator("canvas")).to_be_visible()
    return within.locator(".chart").evaluate(DRAWN)


def chart(page, names, rows, **more):
    return drawn(show(page, names, rows, **more))


def test_year_and_month_make_one_axis_with_gaps_and_without_null_or_total(page, scripted):
    rows = "(2026, 6, 7), (2025, 9, 1), (2025, 10, 2), (2025, 11, 3), (2025, 12, 4), (2026, 1, 5)"
    rows += ", (2026, 2, 6), (NULL, NULL, 2)"
    parts = f"WITH t(year, month, sum) AS (VALUES {rows}) SELECT * FROM t"
    scripted.say(run_sql(f"{parts} UNION ALL SELECT '合计', NULL, SUM(sum) FROM t"), "Done.")
    turn = ask(page)
    found = drawn(turn)
    assert (found["kind"], found["labels"]) == ("line", [*MONTHS, *SPRING, "2026-06"])
    assert found["lines"] == {"sum": [1, 2, 3, 4, 5, 6, None, None, None, 7]}
    assert found["axes"] == ["year, month", "sum"]
    assert found["notes"] == [
        "1 total row is not drawn.",
        "1 row with no year, month is not drawn.",
        "3 periods have no rows.",
    ]
    expect(turn.locator("tbody tr")).to_have_count(9)
    button(page, "中文").click()
    expect(turn.locator("figcaption")).to_contain_text("有 3 个时段没有数据。")


@pytest.mark.parametrize(
    ("names", "periods", "labels"),
    [
        ("YEAR(at), MONTH(at)", [(2026, 1), (2025, 11)], "2025-11|2025-12|2026-01"),
        ("月份, 下单年份", [("01", "2026"), ("11", "2025")], "2025-11|2025-12|2026-01"),
        ("yr, MONTHNAME(at)", [(2026, "January"), (2025, "November")], "2025-11|2025-12|2026-01"),
        ("y, m, name", [(2026, 1, "Jan"), (2025, 11, "Nov")], "2025-11|2025-12|2026-01"),
        (
            "extract:decimal, extract:decimal",
            [("2026", "1"), ("2025", "11")],
            "2025-11|2025-12|2026-01",
        ),
        ("ym", [202601, 202511], "2025-11|2025-12|2026-01"),
        ("a", ["2026年1月", "２０２５年１１月"], "2025-11|2025-12|2026-01"),
        ("a", ["Jan 2026", "Nov 2025"], "2025-11|2025-12|2026-01"),
        ("a:date", ["2026-01-01", "2025-11-01"], "2025-11|2025-12|2026-01"),
        ("a:date", ["2026-01-31", "2025-11-30"], "2025-11-30|2025-12-31|2026-01-31"),
        ("year, quarter", [(2026, 1), (2025, 3)], "2025 Q3|2025 Q4|2026 Q1"),
        ("orderYear, a", [(2026, "第一季度"), (2025, "第三季度")], "2025 Q3|2025 Q4|2026 Q1"),
        ("a", ["Q1 2026", "Q3 2025"], "2025 Q3|2025 Q4|2026 Q1"),
        ("quarter", ["2026-1", "2025-3"], "2025 Q3|2025 Q4|2026 Q1"),
        (
            "a:datetime",
            ["2026-01-01T00:00:00+08:00", "2025-07-01T00:00:00+08:00"],
            "2025 Q3|2025 Q4|2026 Q1",
        ),
        ("week", ["2026-02", "2025-52"], "2025-W52|2026-W01|2026-W02"),
        ("a:date", ["2026-01-12", "2025-12-29"], "2025-12-29|2026-01-05|2026-01-12"),
        ("year, month, day", [(2024, 3, 1), (2024, 2, 28)], "2024-02-28|2024-02-29|2024-03-01"),
        ("year", [2026, 2024], "2024|2025|2026"),
        ("MONTHNAME(at)", ["April", "February"], "February|March|April"),
        ("a", ["十二月", "十月"], "十月|十一月|十二月"),
        ("month", ["10", "08"], "08|09|10"),
        ("a", ["Fri", "Wed"], "Wed|Thu|Fri"),
        ("a", ["星期日", "星期五"], "星期五|星期六|星期日"),
        ("hour", [11, 9], "09:00|10:00|11:00"),
    ],
)
def test_any_way_to_write_a_period_is_in_order_with_its_gap(kept_page, names, periods, labels):
    late, early = ([*each] if isinstance(each, tuple) else [each] for each in periods)
    found = chart(kept_page, f"{names}, n", [[*late, 20.5], [*early, 10.5]])
    assert (found["kind"], found["labels"]) == ("line", labels.split("|"))
    assert found["lines"] == {"n": [10.5, None, 20.5]}


def test_every_bar_has_its_name(kept_page):
    names = [f"Harbour city {chr(0x4E00 + at)}" for at in range(20)]
    result = show(kept_page, "city, n", [[name, at + 1] for at, name in enumerate(names)])
    expect(result.locator("canvas")).to_be_visible()
    ticks = "(canvas) => Chart.getChart(canvas).scales.y.ticks.map((tick) => tick.label)"
    assert result.locator("canvas").evaluate(ticks) == names


def test_the_sql_tells_what_a_name_does_not(kept_page):
    sql = "SELECT strftime('%Y-%W', at) AS a, ROUND(SUM(x), 2) AS day FROM t"
    found = chart(kept_page, "a, day", [["2026-01", 3], ["2026-03", 4]], sql=sql)
    assert (found["labels"][1], found["lines"]) == ("2026-W02", {"day": [3, None, 4]})


def test_months_that_run_over_new_year_stay_in_that_order(kept_page):
    months = ["November", "December", "January"]
    assert chart(kept_page, "month, n", [[each, 1] for each in months])["labels"] == months


def test_instants_keep_their_distances_and_a_lone_point_is_seen(kept_page):
    times = ["10:00:00", "10:00:07", "10:00:12", "18:00:00"]
    found = chart(kept_page, "at:datetime, n", [[f"2026-01-01T{each}", 1] for each in times])
    across = [point["x"] - found["lines"]["n"][0]["x"] for point in found["lines"]["n"]]
    assert across == [0, 7, 12, 8 * 3600]

    drawn(show(kept_page, "day, n", [[f"2026-0{m}", 1] for m in ("1-01", "1-02", "3-01")]))
    radii = kept_page.locator("canvas").evaluate(
        "(canvas) => Chart.getChart(canvas).getDatasetMeta(0).data.map((p) => p.options.radius)"
    )
    assert radii[0] == 0 < radii[-1]


def test_totals_are_left_out_of_every_kind_and_an_unknown_group_is_not(kept_page):
    rollup = "SELECT ... GROUP BY 1, 2 WITH ROLLUP"
    rows = [[2025, 12, 1], [2025, None, 1], [2026, 1, 2], [2026, None, 2], [None, None, 3]]
    found = chart(kept_page, "year, month, n", rows, sql=rollup)
    assert (found["lines"], found["notes"]) == ({"n": [1, 2]}, ["3 total rows are not drawn."])

    rows = [[month, city, n] for month in MONTHS[:2] for city, n in [("A", 1), ("B", 2), (None, 3)]]
    assert list(chart(kept_page, "month, city, n", rows, sql=rollup)["lines"]) == ["A", "B"]
    assert list(chart(kept_page, "month, city, n", rows)["lines"]) == ["A", "B", "NULL"]

    for label, n, labels in [("Total", 9, "AB"), ("All cities", 3, "AB"), ("C", 3, "ABC")]:
        rows = [["A", 1], ["B", 2], [label, n]]
        assert chart(kept_page, "city, n", rows, sql="a UNION b")["labels"] == [*labels]


def test_both_measures_are_drawn_on_named_axes_or_the_one_asked_about(kept_page):
    names = "month, revenue:decimal, order_count"
    rows = [["2025-09", "9000.50", 3], ["2025-10", "7000.00", 4]]
    found = chart(kept_page, names, rows, question="每月的情况")
    assert found["lines"] == {"revenue": [9000.5, 7000], "order_count": [3, 4]}
    assert (found["axes"], found["notes"]) == (["month", "revenue", "order_count"], [])

    found = chart(kept_page, names, rows, question="Revenue by month?")
    assert (found["axes"], found["notes"]) == (["month", "revenue"], ["Not drawn: order_count."])
    values = kept_page.get_by_label("Values")
    values.focus()
    values.select_option("All values")
    expect(kept_page.get_by_role("img", name="of revenue, order_count by month")).to_be_visible()
    expect(values).to_be_focused()

    found = chart(kept_page, "city, sales, cost", [["A", "1,200.50", 900], ["B", "80.00", 70]])
    assert (found["axes"], found["lines"]["sales"]) == (["city", "sales, cost"], [1200.5, 80])


def test_month_by_city_has_a_series_for_each_city_and_no_pie(kept_page):
    rows = [[2025, 12, "北京", 1], [2025, 12, "上海", 2], [2026, 1, "北京", 3]]
    pie = {"plan": {"kind": "pie", "x": 99, "y": {}}}
    found = chart(kept_page, "year, month, city, n", rows, choices=pie)
    assert (found["kind"], found["kinds"]) == ("line", ["Bar", "Line"])
    assert found["lines"] == {"北京": [1, 3], "上海": [2, None]}
    kept_page.get_by_label("Labels").select_option("city")
    expect(kept_page.get_by_role("img", name="by city, year, month")).to_be_visible()
    assert drawn(kept_page)["lines"] == {"2025-12": [1, 2], "2026-01": [3, None]}

    rows = [[month, store, store] for month in MONTHS for store in range(1, 15)]
    found = chart(kept_page, "month, store_id, n", rows)
    assert set(found["lines"]) == set(map(str, range(3, 15)))
    assert found["notes"] == ["The chart shows the 12 largest of 14 series."]


@pytest.mark.parametrize(
    ("name", "values", "more", "has_pie"),
    [
        ("n", [1, 2], {}, True),
        ("share", ["40.0%", "60.0%"], {}, True),
        ("n", [1, -2], {}, False),
        ("平均金额", [1, 2], {}, False),
        ("n", [1, 2], {"sql": "SELECT city, AVG(x) AS n FROM t"}, False),
        ("n", ["4.0%", "6.0%"], {}, False),
        ("n", [1, 2], {"truncated": True}, False),
    ],
)
def test_a_pie_is_offered_only_for_parts_of_a_whole(kept_page, name, values, more, has_pie):
    rows = [list(row) for row in zip("AB", values, strict=True)]
    assert ("Pie" in chart(kept_page, f"city, {name}", rows, **more)["kinds"]) == has_pie


def test_a_pie_keeps_the_whole_and_namesakes_keep_their_bars(kept_page):
    rows = [[f"City {chr(65 + n)}", n + 1] for n in range(20)]
    found = chart(kept_page, "city, n", rows, choices={"plan": {"kind": "pie"}})
    assert (found["labels"][-1], sum(found["lines"]["n"])) == ("9 others", 210)

    rows = [[number, name, 5] for number, name in enumerate(["Li", "Li", "Wu", "Xu", "Ma"])]
    assert chart(kept_page, "id, name, n", rows)["labels"][:2] == ["Li · 0", "Li · 1"]


def test_a_chart_is_saved_as_an_opaque_image(page, scripted):
    scripted.say(run_sql("SELECT status, COUNT(*) AS n FROM orders GROUP BY 1"), "Done.")
    drawn(ask(page, "Orders by status?"))
    name, image = download(page, "Save as image")
    assert (name, image[1:4], struct.unpack(">II", image[16:24])) == (
        "chart.png",
        b"PNG",
        (1920, 1080),
    )
    commonest = page.evaluate(
        """async (bytes) => {
          const context = new OffscreenCanvas(1920, 1080).getContext("2d");
          context.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), 0, 0);
          const counts = new Map();
          for (const pixel of new Uint32Array(context.getImageData(0, 0, 1920, 1080).data.buffer))
            counts.set(pixel, (counts.get(pixel) ?? 0) + 1);
          return [...counts].sort((a, b) => b[1] - a[1]).slice(0, 2).map(([p]) => p.toString(16));
        }""",
        list(image),
    )
    # As alpha, blue, green and red: the white ground and the bars.
    assert commonest == ["ffffffff", "ff8c9a14"]


def test_a_single_figure_is_shown_as_one(page, scripted):
    scripted.say(run_sql("SELECT 1376983.7 + 0.1 + 0.000000001 AS revenue"), "Done.")
    figure = ask(page).get_by_role("figure")
    expect(figure.get_by_role("columnheader")).to_have_text("revenue")
    expect(figure.get_by_role("cell")).to_have_text("1,376,983.8")
    expect(figure.get_by_role("cell")).to_have_css("font-size", "28px")
    for sql in ("SELECT * FROM products LIMIT 1", "SELECT NULL AS revenue"):
        scripted.say(run_sql(sql), "Done.")
        turn = ask(page)
        expect(turn.locator("table")).to_be_visible()
        expect(turn.get_by_role("figure")).to_have_count(0)


def test_mariadbs_own_rollups_month_names_and_formats(visitor, scripted, mariadb_url):
    database_servers.run_sql(
        mariadb_url,
        "CREATE TABLE sales (day DATE, amount DECIMAL(12, 2))",
        "INSERT INTO sales VALUES ('2025-12-05', 1376983.8), ('2026-02-09', 691894)",
    )
    parts = "YEAR(day), MONTH(day)"
    with Service(scripted, ASKSERVE_DATABASE_URL=mariadb_url) as service:
        page = visitor.open(service.url)

        def chart_of(labels, rollup=""):
            sql = f"SELECT {labels}, FORMAT(SUM(amount), 2) AS n FROM sales GROUP BY {labels}"
            scripted.say(run_sql(f"{sql} {rollup}"), "Done.")
            return drawn(ask(page))

        found = chart_of(parts, "WITH ROLLUP")
        assert (found["labels"], found["lines"]) == (MONTHS[3:], {"n": [1376983.8, None, 691894]})
        assert found["notes"] == ["3 total rows are not drawn.", "1 period has no rows."]
        labels = chart_of("MONTHNAME(day)")["labels"]
        assert (labels[:2], labels[-1]) == (["February", "March"], "December")
        page.close()


LOST_OR_INVENTED = """async (results) => {
  const load = (name) => import(`./playground/js/results/${name}.js`);
  const [{ describeColumns }, { planChart, chooseChart }, { chartData }, { chartConfig }] =
    await Promise.all(["columns", "chart/plan", "chart/data", "chart/config"].map(load));
  const faults = [];
  let charts = 0;
  for (const result of results) {
    const plan = planChart(result, describeColumns(result));
    for (const kind of plan ? ["bar", "line", "pie", "scatter"] : []) {
      for (const { id } of [{}, ...plan.dimensions]) {
        const chart = chooseChart(plan, { kind, x: id, y: result.columns.length - 1 });
        const data = chartData(plan, chart, result.rows);
        chartConfig(chart, data, false);
        const values = data.lines.flatMap((line) => line.values).filter((value) => value !== null);
        const own = result.rows.map((row) => row.at(-1));
        const isSaid = data.notes.some((note) => / not drawn/.test(note));
        const isTrue =
          values.every((value) => own.includes(value)) &&
          (values.length === own.length || isSaid) &&
          data.labels.every((label) => !/undefined|NaN/.test(label));
        if (!isTrue) faults.push(JSON.stringify([kind, id, result, data.labels]));
        charts += 1;
      }
    }
  }
  return [charts, faults.slice(0, 2)];
}"""
LABEL_COLUMNS = [
    ("year", "integer", [2024, 2025, 2026]),
    ("month", "integer", [1, 2, 11, 12]),
    ("quarter", "text", ["Q1", "Q3", "Q4"]),
    ("week", "integer", [0, 1, 52, 53]),
    ("day", "integer", [1, 28, 29, 31]),
    ("hour", "integer", [0, 9, 23]),
    ("a", "text", ["March", "May", "December", "unknown"]),
    ("b", "text", ["周一", "周六", "周日"]),
    ("c", "date", ["2024-02-29", "2025-01-01", "2025-04-01", "0000-00-00", "9999-12-31"]),
    ("d", "datetime", ["2025-01-01T00:00:00", "2025-01-01T10:00:00.5", "2025-01-02T10:00:00Z"]),
    ("e", "time", ["00:00:00", "10:30:00", "23:59:59"]),
    ("city", "text", ["北京", "上海", "", "NULL", "Total"]),
    ("store_id", "integer", [1, 2, 3]),
    ("age", "integer", [-5, 20, 2**40]),
    ("paid", "boolean", [True, False]),
]


def test_no_chart_of_any_result_invents_a_value_or_drops_one_unsaid(kept_page):
    random = Random(1)
    results = []
    for _ in range(1500):
        labels = random.sample(LABEL_COLUMNS, random.randint(1, 3))
        columns = [{"name": name, "type": kind} for name, kind, _ in [*labels, ("n", "float", [])]]
        rows = [
            [*(random.choice([*values, *values, None]) for *_, values in labels), 2**number + 0.5]
            for number in range(random.randint(2, 10))
        ]
        results.append({"columns": columns, "rows": rows})
    charts, faults = kept_page.evaluate(
        f"(text) => ({LOST_OR_INVENTED})(JSON.parse(text))", json.dumps(results)
    )
    assert faults == []
    assert charts > 10_000
