"""Faults to seed into right queries, for `query_checks`. They are made without the checks' code."""

import calendar

from sqlglot import exp

from chains.knowledge.retrieval.parsed_query import ParsedQuery


def mutations(sql, schema, chance):
    """Yields a kind of fault, and the query with it."""
    for kind, mutate in MUTATORS.items():
        query = ParsedQuery(sql, schema)
        if mutate(query, schema, chance):
            yield kind, query.tree.sql("sqlite")


def _drop_a_join_condition(query, _, chance):
    joins = [join for join in query.tree.find_all(exp.Join) if join.args.get("on")]
    if joins:
        chance.choice(joins).set("on", exp.true())
    return joins


def _misspell_a_value(query, _, chance):
    tests = query.tree.find_all(exp.EQ, exp.NEQ, exp.In)
    texts = [each for test in tests for each in test.iter_expressions() if each.is_string]
    if texts:
        text = chance.choice(texts)
        text.set("this", chance.choice([text.name.swapcase(), text.name[:-1], f"{text.name}s"]))
    return texts


def _join_a_child_table(query, schema, chance):
    call = query.tree.find(exp.Sum, exp.Avg, exp.Count)
    if not call or not (start := call.parent_select.args.get("from_")):
        return False
    table = schema.table(start.this.name)
    keys = [
        (child, key)
        for child in schema.tables.values()
        for key in child.foreign_keys
        if table and key.target_table == table.name and child.name not in query.tables
    ]
    if keys:
        child, key = chance.choice(keys)
        # Renamed, so that no column becomes ambiguous.
        call.parent_select.join(
            f"(SELECT {key.columns[0]} AS parent_key FROM {child.name}) AS child",
            on=f"child.parent_key = {start.this.alias_or_name}.{key.target_columns[0]}",
            join_type="left",
            copy=False,
        )
    return keys


def _average_by_dividing(query, *_):
    if call := query.tree.find(exp.Avg):
        total, count = exp.Sum(this=call.this.copy()), exp.Count(this=call.this.copy())
        call.replace(exp.Div(this=total, expression=count, typed=True, safe=True))
    return call


def _let_a_null_in(query, *_):
    tests = (test for test in query.tree.find_all(exp.In) if isinstance(test.parent, exp.Not))
    if listed := next((test.args["query"] for test in tests if test.args.get("query")), None):
        listed.set("this", exp.union(listed.this, "SELECT NULL"))
    return listed


def _limit_a_list(query, _, chance):
    if query.tree.find(exp.Limit):
        return False
    return query.tree.limit(chance.choice([5, 10, 20]), copy=False)


def _sum_distinct_values(query, *_):
    call = query.tree.find(exp.Sum, exp.Avg)
    if call and not call.find(exp.Distinct):
        call.set("this", exp.Distinct(expressions=[call.this]))
    return call


def _count_over_an_outer_join(query, *_):
    select = query.tree
    joins, group = select.args.get("joins") or [], select.args.get("group")
    if len(joins) != 1 or not group or not isinstance(call := select.find(exp.Count), exp.Count):
        return False
    is_of_joined = group.expressions[0].text("table").lower() == joins[0].alias_or_name.lower()
    joins[0].set("side", "RIGHT" if is_of_joined else "LEFT")
    return call.this.is_star


MUTATORS = {
    "unasked limit": _limit_a_list,
    "distinct sum": _sum_distinct_values,
    "unmatched count": _count_over_an_outer_join,
    "missing join": _drop_a_join_condition,
    "absent value": _misspell_a_value,
    "fan-out": _join_a_child_table,
    "integer division": _average_by_dividing,
    "NOT IN over NULL": _let_a_null_in,
}


def chinook_pairs(chance):
    """For the kinds that Spider has no data for: statements that add such data to Chinook, and
    each case's kind, question, right query and wrong query."""
    months = [(year, month) for year in (2023, 2024) for month in range(1, 13)]
    statements = [
        "CREATE TABLE Sale (Id INTEGER PRIMARY KEY, SoldAt DATETIME, Created INT, Total REAL, "
        "IsDeleted INT)",
        "INSERT INTO Sale SELECT InvoiceLineId, datetime('2023-01-01', (InvoiceLineId * 469) || "
        "' minutes'), 0, UnitPrice, TrackId % 9 = 0 FROM InvoiceLine",
        "UPDATE Sale SET Created = strftime('%s', SoldAt) * 1000",
        "CREATE TABLE Invoice_bak AS SELECT * FROM Invoice WHERE InvoiceId < 300",
        "CREATE TABLE Refund AS SELECT InvoiceId, Total / 2 AS Amount FROM Invoice "
        "WHERE InvoiceId % 3 = 0",
        "CREATE TABLE Clip AS SELECT TrackId, Name, GenreId, CAST(Milliseconds AS TEXT) AS Length, "
        "IIF(TrackId % 9, Bytes, NULL) AS Size FROM Track",
        *(
            f"CREATE TABLE Log_{year}{month:02} AS SELECT Id, SoldAt, Total FROM Sale "
            f"WHERE SoldAt LIKE '{year}-{month:02}%'"
            for year, month in months
        ),
    ]
    pairs = []
    for year, month in chance.sample([each for each in months if each[1] > 1], 20):
        name, first = calendar.month_name[month], f"{year}-{month:02}-01"
        last = f"{year}-{month:02}-{calendar.monthrange(year, month)[1]}"
        question = chance.choice([f"Sales in {name} {year}", f"{year}年{month}月的销售额"])
        total = "SELECT SUM(Total) FROM Sale WHERE"
        live, days = f"{total} IsDeleted = 0 AND", f"BETWEEN '{first}' AND '{last}'"
        right, since = f"{live} date(SoldAt) {days}", f"{live} Created >= strftime('%s', '{first}')"
        logs = [f"SELECT Total FROM Log_{year}{each:02}" for each in range(1, month + 1)]
        whole, part = (
            f"SELECT SUM(Total) FROM ({' UNION ALL '.join(each)})"
            for each in (logs, chance.sample(logs, chance.randrange(1, month)))
        )
        span = chance.choice([f"Logs from January to {name} {year}", f"{year}年1至{month}月的日志"])
        invoices = f"SELECT COUNT(*) FROM Invoice WHERE InvoiceDate >= '{first}'"
        pairs += [
            ("last day", question, right, f"{live} SoldAt {days}"),
            ("soft delete", question, right, f"{total} date(SoldAt) {days}"),
            (
                "epoch",
                question,
                f"{since} * 1000",
                chance.choice([since, f"{live} Created {days}"]),
            ),
            ("missing shards", span, whole, part),
            ("backup table", question, invoices, invoices.replace("Invoice ", "Invoice_bak ")),
        ]
    for number in range(1, 21):
        pairs += _pairs_about(number)
    return statements, pairs


def _pairs_about(number):
    """Of one customer or genre."""
    net = (
        "SELECT SUM(i.Total - {}) FROM Invoice i LEFT JOIN Refund r ON r.InvoiceId = i.InvoiceId "
        f"WHERE i.CustomerId = {number}"
    )
    share = "SELECT CustomerId, SUM(Total) / SUM(SUM(Total)) OVER () FROM Invoice {} GROUP BY 1"
    own = f"WHERE CustomerId = {number}"
    longest = f"SELECT Name FROM Clip WHERE GenreId = {number} ORDER BY {{}} DESC LIMIT 1"
    smallest = f"SELECT Name FROM Clip WHERE GenreId = {number} ORDER BY Size {{}} LIMIT 1"
    genre = f"FROM Track WHERE GenreId = {number}"
    sold = (
        "SELECT t.TrackId, COUNT(l.TrackId) FROM Track t LEFT JOIN InvoiceLine l "
        f"ON l.TrackId = t.TrackId {{}} l.Quantity = 1 {{}} t.GenreId = {number} GROUP BY 1"
    )
    return [
        (
            "unmatched arithmetic",
            f"Net sales to customer {number}",
            net.format("COALESCE(r.Amount, 0)"),
            net.format("r.Amount"),
        ),
        (
            "unmatched dropped",
            f"Single sales of genre {number}'s tracks, including those with none",
            sold.format("AND", "WHERE"),
            sold.format("WHERE", "AND"),
        ),
        (
            "window after filter",
            f"客户{number}占销售额的比例",
            f"SELECT * FROM ({share.format('')}) {own}",
            share.format(own),
        ),
        (
            "numbers as text",
            f"The longest clip of genre {number}",
            longest.format("CAST(Length AS INT)"),
            longest.format("Length"),
        ),
        (
            "NULL at the top",
            f"类别{number}中最小的片段",
            smallest.format("NULLS LAST"),
            smallest.format(""),
        ),
        (
            "tie",
            f"The dearest track of genre {number}",
            f"SELECT Name {genre} AND UnitPrice = (SELECT MAX(UnitPrice) {genre})",
            f"SELECT Name {genre} ORDER BY UnitPrice DESC LIMIT 1",
        ),
    ]
