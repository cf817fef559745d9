// Says in words where a number of an answer comes from.
import { t } from "../core/i18n.js";
import { totalRows } from "./chart/totals.js";
import { grouped, shortFloat } from "./numbers.js";
import { shownText } from "./values.js";

const LABEL = { columns: 3, characters: 40 };
const ELSEWHERE = {
  question: t("From the question, not from the rows."),
  sql: t("From the query's SQL, not from its rows."),
  notes: t("From the notes on this database, not from the rows."),
  check: t("From a check of the query, not from its rows."),
  history: t("From earlier in this conversation, not from these rows."),
  tool: t("From a tool's result."),
};
const FACTS = {
  row_count: () => t("Number of rows"),
  count: (column) => (column.name ? t("Count by {name}", column) : t("Number of rows")),
  total: (column) => t("Total of {name}", column),
  average: (column) => t("Average of {name}", column),
  median: (column) => t("Median of {name}", column),
  largest: (column) => t("Largest {name}", column),
  smallest: (column) => t("Smallest {name}", column),
  first: (column) => t("First {name}", column),
  last: (column) => t("Last {name}", column),
  rank: (column) => (column.name ? t("Rank by {name}", column) : t("Rank")),
  share: (column) => t("Share of {name}", column),
  change: (column) => t("Difference in {name}", column),
  percent_change: (column) => t("Percent change in {name}", column),
  ratio: (column) => t("Ratio of {name}", column),
};
const IN_PER_CENT = ["share", "percent_change"];
const OF_ONE_ROW = ["largest", "smallest", "first", "last"];

/** The places of the rows that a claim rests on. None are marked if some lie past a cut. */
export function rowsOf({ row, rows, column, fact }, { result, columns }) {
  if (rows || row !== undefined) return rows ?? [row];
  if (result.truncated || (column === undefined && fact === "rank")) return [];
  const totals = totalRows(result, columns);
  return result.rows.flatMap((each, place) => (totals.has(each) ? [] : [place]));
}

/** `table` is the ResultTable of the claim's query, if that is on the page. */
export function sourceOf(claim, table) {
  if (!table) return ELSEWHERE[claim.source] ?? t("From a query's result.");
  const column = table.columns[claim.column] ?? { name: "", type: "" };
  // A row that was cut is known by a fact, which may be of another of its columns.
  const isCutCell = OF_ONE_ROW.includes(claim.fact) && claim.rows?.length === 0;
  const subject = (!isCutCell && FACTS[claim.fact]?.(column)) || column.name;
  const value = valueOf(claim, column);
  return t("{what}: {value}", { what: scoped(subject, claim, table), value });
}

function valueOf({ fact, value }, column) {
  const text = shownText(value, column);
  if (!fact) return column.role === "measure" ? grouped(text) : text;
  // A quotient has as many digits as its arithmetic kept.
  const isLong = /^-?\d{1,11}\.\d{7,}$/.test(text);
  const short = grouped(isLong ? String(shortFloat(Number(text))) : text);
  return IN_PER_CENT.includes(fact) ? `${short}%` : short;
}

function scoped(subject, claim, table) {
  if (claim.column === undefined && !claim.rows) return subject;
  if (table.result.truncated && claim.fact && !claim.rows && claim.row === undefined) {
    return t("{subject} over all rows, also those not shown", { subject });
  }
  const places = rowsOf(claim, table);
  if (!places.length) return t("{subject}, from rows that are not all shown", { subject });
  const [first, last] = places.length <= 2 ? places.map((at) => labelOf(at, claim, table)) : [];
  if (first && last) return t("{subject} for {first} and {last}", { subject, first, last });
  if (places.length === 1) return first ? t("{subject} for {first}", { subject, first }) : subject;
  return t("{subject} over {n} rows", { subject, n: places.length });
}

function labelOf(place, claim, { columns, result }) {
  const row = result.rows[place];
  if (!row) return "";
  return columns
    .filter(({ role, index }) => ["label", "time"].includes(role) && index !== claim.column)
    .slice(0, LABEL.columns)
    .map((column) => [...shownText(row[column.index], column)])
    .map((text) => (text.length > LABEL.characters ? [...text.slice(0, LABEL.characters), "…"] : text))
    .map((text) => text.join(""))
    .join(", ");
}
