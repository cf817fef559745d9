// One table's rows: the first and last as they were read, and those that were left out.
import { h, icon } from "../../core/dom.js";
import { count, t } from "../../core/i18n.js";
import { noticeOf, said } from "../../core/notices.js";
import { isNumeric, shownText } from "../../results/values.js";
import { button, iconButton } from "../../ui/controls.js";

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
// A longer list of rows that are left out is folded.
const LISTED_OPENLY = 5;

const asWritten = (row) => row.cells.filter(Boolean).join(" · ");

/** `onRow(number, choice)` keeps a row or leaves it out. */
export function rowsView(table, onRow) {
  const { name, columns, shown } = table;
  const kind = (column) => (isNumeric(column) ? ".number" : "");
  const heading = (column) =>
    h(`th${kind(column)}`, { scope: "col" }, column.name, h("small", TYPES[column.type] ?? column.type));
  const cell = (value, index) =>
    h(`td${kind(columns[index])}`, value !== null && shownText(value, columns[index]));
  const cellsOf = (row) => {
    if (row.values) return row.values.map(cell);
    if (row.cells.length !== columns.length) return h("td", { colspan: columns.length }, asWritten(row));
    return row.cells.map((text, index) => h(`td${kind(columns[index])}`, text));
  };
  const leaveOut = ({ number }) =>
    iconButton("x", t("Leave out row {number}", { number: `${number}` }), () => onRow(number, "leave_out"));
  const line = (row) =>
    row.isGap
      ? h("tr.gap", h("td", { colspan: columns.length + 1 }, h("span", "⋯ ", row.text)))
      : h("tr", h("th.place", { scope: "row" }, h("div", row.key && leaveOut(row), row.number)), cellsOf(row));
  return h(
    ".shown-rows",
    { tabindex: 0, role: "group", "aria-label": t("First and last rows of {name}", { name }) },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          h("th.place", { scope: "col", "aria-label": t("Row number") }, shown.findLast(isHeading)?.number),
          columns.map(heading),
        ),
      ),
      h("tbody", withGaps(table).map(line)),
    ),
  );
}

const isHeading = ({ role }) => role === "heading";
const isAbove = ({ reason }) => noticeOf(reason)?.code === "files.row_above";

/** Those between the first and the last, such as one that was restored, are as the file has them. */
function withGaps({ rows, last_rows, row_count, shown }) {
  const last = last_rows.slice(Math.max(rows.length + last_rows.length - row_count, 0));
  let data = shown.filter(({ role }) => role === "data");
  // Parquet and DuckDB have no numbers of their own.
  if (!shown.length) {
    const numbered = (some, first) => some.map((_, index) => ({ number: first + index }));
    data = [...numbered(rows, 1), ...numbered(last, row_count - last.length + 1)];
  }
  const firstLast = data.length - last.length;
  const isAfterGap = (row, index) =>
    index >= Math.max(rows.length, 1) && index <= firstLast && row.number > data[index - 1].number + 1;
  const hidden = row_count - data.length;
  const gaps = hidden > 0 ? data.filter(isAfterGap) : [];
  const text = gaps.length === 1 && count(hidden, "{n} more row", "{n} more rows");
  return data.flatMap((row, index) => [
    ...(gaps.includes(row) ? [{ isGap: true, text }] : []),
    { ...row, values: rows[index] ?? last[index - firstLast] },
  ]);
}

export function leftOutView({ shown, left_out }, onRow) {
  const rows = shown.filter(({ role }) => role === "left_out");
  if (!rows.length) return null;
  const entry = (row) => {
    const place = { number: `${row.number}` };
    const restore = button("undo-2", t("Restore"), () => onRow(row.number, "keep"));
    const cells = h("span", { translate: "no" }, asWritten(row));
    return h(
      ".entry",
      { role: "group", "aria-label": t("Row {number}", place) },
      h("small", t("Row {number}", place)),
      h("div", cells, row.reason && h("small", said(row.reason))),
      // What is above the table comes back with another heading row.
      !isAbove(row) && restore,
    );
  };
  const total = left_out + rows.filter(isAbove).length;
  const unlisted = total - rows.length;
  return h(
    "details.left-out",
    { open: rows.length <= LISTED_OPENLY },
    h("summary", icon("chevron-right"), count(total, "{n} row is left out", "{n} rows are left out")),
    h("div", rows.map(entry)),
    unlisted > 0 && h("small", count(unlisted, "{n} more row", "{n} more rows")),
  );
}
