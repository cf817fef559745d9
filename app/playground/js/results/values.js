// Shows and orders cells. Decimals and big integers arrive as strings and never pass through a float.
import { locale } from "../core/i18n.js";
import { comparePeriods, kindOf, readPeriod } from "./calendar.js";
import { durationSeconds, durationText } from "./durations.js";
import { compareExact, exactNumber, numbersInText, shortFloat } from "./numbers.js";

export const isNumeric = (column) => ["integer", "decimal", "float"].includes(column.type);
export const isTextual = (column) => ["text", "unknown"].includes(column.type);
export const cellText = (value) => (typeof value === "object" ? JSON.stringify(value) : `${value}`);
export const isRounded = (value) => typeof value === "number" && shortFloat(value) !== value;

/** A cell as it is shown: a float without its noise, and times as a database writes them. */
export function shownText(value, column) {
  if (value === null) return "NULL";
  if (typeof value === "number") return String(shortFloat(value));
  if (column.type === "duration") return durationText(cellText(value));
  return column.type === "datetime" ? cellText(value).replace("T", " ") : cellText(value);
}

/** A SQLite sum is whole in some rows and not in others, which leaves its column untyped. */
export function withNumbersTyped({ columns, rows, ...rest }) {
  const holdsNumbers = (index) => {
    const values = rows.map((row) => row[index]).filter((value) => value !== null);
    return values.length > 0 && values.every((value) => typeof value === "number");
  };
  const typed = (column, index) =>
    column.type === "unknown" && holdsNumbers(index) ? { ...column, type: "float" } : column;
  return { ...rest, columns: columns.map(typed), rows };
}

/**
 * A sorted copy of `rows`; ties keep their order. NULLs come last in both directions, and before
 * them any text that stands among numbers or periods, such as `n/a` or `Total`.
 */
export function sortRows(rows, index, column, descending = false) {
  const present = rows.filter((row) => row[index] !== null);
  const values = present.map((row) => row[index]);
  const [keyOf, compare] = ordering(column, values);
  const keyed = present.map((row) => ({ row, key: keyOf(row[index]) }));
  const sorted = (entries, by) =>
    entries.sort((a, b) => (descending ? by(b, a) : by(a, b))).map(({ row }) => row);
  const byText = textOrder();
  return [
    ...sorted(
      keyed.filter(({ key }) => key !== null),
      (a, b) => compare(a.key, b.key),
    ),
    ...sorted(
      keyed.filter(({ key }) => key === null),
      (a, b) => byText(cellText(a.row[index]), cellText(b.row[index])),
    ),
    ...rows.filter((row) => row[index] === null),
  ];
}

function ordering(column, values) {
  if (isTextual(column)) {
    if (holdsPeriods(values)) return [readPeriod, comparePeriods];
    const numbers = numbersInText(values);
    if (numbers) return [numbers.read, compareExact];
  }
  if (isNumeric(column) || column.type === "unknown") return [numberOrInfinity, compareExact];
  if (column.type === "duration") return [durationSeconds, plain];
  if (column.type === "datetime")
    return [instant, (a, b) => a.time - b.time || plain(a.text, b.text)];
  return [cellText, column.type === "text" ? textOrder() : plain];
}

const plain = (a, b) => (a > b) - (a < b);
const textOrder = () => new Intl.Collator(locale(), { numeric: true }).compare;
const numberOrInfinity = (value) => exactNumber(cellText(value).replace("Infinity", "1e999"));

function holdsPeriods(values) {
  const periods = values.map(readPeriod).filter(Boolean);
  const others = new Set(values.filter((value) => !readPeriod(value)));
  const isOneKind = new Set(periods.map(kindOf)).size === 1;
  return isOneKind && others.size <= 2 && periods.length > values.length / 2;
}

// Offsets may differ within a column. The text settles what milliseconds cannot.
function instant(text) {
  return { text, time: Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`) };
}
