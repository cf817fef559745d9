"""Puts a result on the page as any engine might have given it, without a query."""

SHOW = """async ([result, choices]) => {
  const { resultView } = await import("./playground/js/results/view.js");
  document.querySelector("main").replaceChildren(resultView(result, { choices }));
}"""
TYPES = {int: "integer", float: "float", str: "text"}


def show(page, names, rows, choices=None, **more):
    """`names` are split at ", ". Each may end in `:type`; otherwise its values give the type."""
    columns = []
    for index, each in enumerate(names.split(", ")):
        name, _, kind = each.partition(":")
        first = next(row[index] for row in rows if row[index] is not None)
        columns.append({"name": name, "type": kind or TYPES[type(first)]})
    if choices:
        choices = {"names": "\n".join(each["name"] for each in columns), **choices}
    page.evaluate(SHOW, [{"columns": columns, "rows": rows, "sql": "SELECT", **more}, choices])
    return page
