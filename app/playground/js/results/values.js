// Orders cells. Decimals and big integers arrive as strings and never pass through a float.
import { locale } from "../core/i18n.js";

export const isNumeric = (column) => ["integer", "decimal", "float"].includes(column.type);
export const cellText = (value) => (typeof value === "object" ? JSON.stringify(value) : `${value}`);

/** A cell as it is shown: a date and its time read better with a space between them. */
export function shownText(value, column) {
  if (value === null) return "NULL";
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

const NUMBER = /^([+-]?\d+)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const DURATION = /(-?[\d.]+)([A-Z])/g;
const DATE_SECONDS = { Y: 31_557_600, M: 2_592_000, W: 604_800, D: 86_400 };
const TIME_SECONDS = { H: 3600, M: 60, S: 1 };

/** A sorted copy of `rows`. NULLs come last in both directions; ties keep their order. */
export function sortRows(rows, index, column, descending = false) {
  const [keyOf, compare] = ordering(column);
  const keyed = rows.filter((row) => row[index] !== null).map((row) => [keyOf(row[index]), row]);
  keyed.sort(([a], [b]) => (descending ? compare(b, a) : compare(a, b)));
  return [...keyed.map(([, row]) => row), ...rows.filter((row) => row[index] === null)];
}

function ordering(column) {
  const byText = new Intl.Collator(locale(), { numeric: true }).compare;
  // SQLite lets a column hold numbers and text: numbers come first, as they do there.
  const byNumber = (a, b) =>
    a.rank - b.rank || (a.digits === undefined ? byText(a.text, b.text) : compareExact(a, b));
  if (isNumeric(column) || column.type === "unknown") return [exactNumber, byNumber];
  if (column.type === "duration") return [seconds, plain];
  if (column.type === "datetime")
    return [instant, (a, b) => a.time - b.time || plain(a.text, b.text)];
  if (column.type === "text") return [cellText, byText];
  return [cellText, plain];
}

const plain = (a, b) => (a > b) - (a < b);

function exactNumber(value) {
  const text = cellText(value);
  const [, whole, fraction = "", exponent = 0] = text.match(NUMBER) ?? [];
  if (whole === undefined)
    return { text, rank: text === "-Infinity" ? -1 : text === "Infinity" ? 1 : 2 };
  return { rank: 0, digits: BigInt(whole + fraction), exponent: exponent - fraction.length };
}

function compareExact(a, b) {
  const shift = 10n ** BigInt(Math.abs(a.exponent - b.exponent));
  return a.exponent > b.exponent
    ? plain(a.digits * shift, b.digits)
    : plain(a.digits, b.digits * shift);
}

// Offsets may differ within a column. The text settles what milliseconds cannot.
function instant(text) {
  return { text, time: Date.parse(/(Z|[+-]\d\d:\d\d)$/.test(text) ? text : `${text}Z`) };
}

function seconds(text) {
  const [date, time = ""] = text.split("T");
  const sum = (part, units) =>
    [...part.matchAll(DURATION)].reduce((total, [, n, unit]) => total + n * units[unit], 0);
  return (text.startsWith("-") ? -1 : 1) * (sum(date, DATE_SECONDS) + sum(time, TIME_SECONDS));
}
