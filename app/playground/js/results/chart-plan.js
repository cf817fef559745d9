// Chooses a chart from the columns' types and values. A plan's columns are indexes.
import { isNumeric, shownText, sortRows } from "./values.js";

const MAX_SERIES = 8;
const MAX_POINTS = { bar: 30, pie: 12, line: 1000, scatter: 1000 };
const IDENTIFIER =
  /(^|[_ ])(id|ID|Id|code|no)$|[a-z](Id|ID)$|(编号|编码|序号|[^\x00-\x7f](id|ID))$/;
const PERIOD = /^(\w+_)?(year|quarter|month|week|day|hour)$|^(年|月|年份|年度|月份|季度|小时)$/i;
const DATE_TEXT = /^\d{4}([-/年]\s?[QW]?\d{1,2}|$)/;

/** Null when nothing can be drawn. `kind` is "none" when no chart would be a fair summary. */
export function planChart({ columns, rows }) {
  const having = (test) => [...columns.keys()].filter((index) => test(columns[index], index));
  const distinct = (...indexes) =>
    new Set(rows.map((row) => JSON.stringify(indexes.map((index) => row[index])))).size;
  const isKey = (...indexes) => distinct(...indexes) === rows.length;

  const times = having((column, index) =>
    isTime(
      column,
      rows.map((row) => row[index]),
    ),
  );
  const others = (test) => having((column, index) => !times.includes(index) && test(column));
  const measures = others((column) => isNumeric(column) && !IDENTIFIER.test(column.name));
  const names = others((column) => ["text", "boolean"].includes(column.type));
  if (rows.length < 2 || columns.length < 2 || measures.length === 0) return null;

  const y = measures.at(-1);
  const plan = (kind, x, series) => ({ kind, x, y, series, measures });
  // A status or a year is often a whole number, and can name a series as text does.
  const codes = having((column, index) => column.type === "integer" && index < y);
  const groups = [...names, ...codes].filter(
    (index) => distinct(index) <= Math.min(MAX_SERIES, rows.length - 1),
  );
  // A list of records that happens to hold a date is no time series.
  const label = names.find((index) => isKey(index));
  const time = times.find((index) => isKey(index));
  if (time !== undefined && !(label < time)) return plan("line", time);
  if (label !== undefined) return plan("bar", label);
  for (const x of [...times, ...names]) {
    const series = groups.find((index) => index !== x && isKey(x, index));
    if (series !== undefined) return plan(times.includes(x) ? "line" : "bar", x, series);
  }
  if (columns.length === 2 && y === 1 && isKey(0) && rows.length <= MAX_POINTS.bar) {
    return plan(measures.length === 2 && columns[0].type !== "integer" ? "scatter" : "bar", 0);
  }
  if (measures.length >= 2 && names.length + times.length === 0)
    return plan("scatter", measures.at(-2));
  return plan("none", [...times, ...names, y === 0 ? 1 : 0][0]);
}

function isTime(column, values) {
  if (["date", "datetime", "time"].includes(column.type)) return true;
  if (isNumeric(column)) return PERIOD.test(column.name);
  return column.type === "text" && values.every((value) => value === null || DATE_TEXT.test(value));
}

/** The labels, and each series' exact values. `total` counts the labels before any were left off. */
export function chartData({ kind, x, y, series }, columns, rows) {
  const text = (row, index) => shownText(row[index], columns[index]);
  const ordered = kind === "line" ? sortRows(rows, x, columns[x]) : rows;
  let labels = ordered.map((row) => text(row, x));
  let lines = [{ name: columns[y].name, values: ordered.map((row) => row[y]) }];
  if (series !== undefined) {
    const byName = new Map(ordered.map((row) => [text(row, series), new Map()]));
    for (const row of ordered) byName.get(text(row, series)).set(text(row, x), row[y]);
    labels = [...new Set(labels)];
    lines = [...byName].map(([name, cells]) => ({
      name,
      values: labels.map((label) => cells.get(label) ?? null),
    }));
  }
  const first = (list) => list.slice(0, MAX_POINTS[kind]);
  return {
    total: labels.length,
    labels: first(labels),
    lines: lines.map(({ name, values }) => ({ name, values: first(values) })),
  };
}
