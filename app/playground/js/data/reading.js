// How an upload was read: each table's columns, types and first rows, and what was assumed.
import { h } from "../core/dom.js";
import { count, t, when } from "../core/i18n.js";
import { isNumeric, shownText } from "../results/values.js";
import { warningNotice } from "../ui/notices.js";

const TYPES = {
  text: t("text"),
  integer: t("whole number"),
  decimal: t("exact decimal"),
  float: t("number"),
  boolean: t("true or false"),
  date: t("date"),
  time: t("time"),
  datetime: t("date and time"),
  duration: t("duration"),
};

export function readingView({ tables, notes, expires }) {
  return h(
    ".reading",
    { tabindex: 0, role: "group", "aria-label": t("How it was read") },
    notes.map((note) => warningNotice(note)),
    tables.map(tableView),
    h("small", t("Only you can ask it. It is deleted on {time}.", { time: when(expires) })),
  );
}

function tableView({ name, file, sheet, row_count, columns, rows, notes }) {
  const kind = (column) => (isNumeric(column) ? ".number" : "");
  const heading = (column) =>
    h(`th${kind(column)}`, { scope: "col" }, column.name, h("small", TYPES[column.type] ?? column.type));
  const cell = (value, index) =>
    h(`td${kind(columns[index])}`, value !== null && shownText(value, columns[index]));
  return h(
    "section",
    h(
      "header",
      h("h3", name),
      h("small", sheet ? t("{file}, sheet {sheet}", { file, sheet }) : file),
      h("small", count(row_count, "{n} row", "{n} rows")),
    ),
    h(
      ".first-rows",
      { tabindex: 0, role: "group", "aria-label": t("First rows of {name}", { name }) },
      h(
        "table",
        h("thead", h("tr", columns.map(heading))),
        h("tbody", rows.map((row) => h("tr", row.map(cell)))),
      ),
    ),
    notes.map((note) => warningNotice(note)),
  );
}
