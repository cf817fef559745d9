// Tells whether a column holds periods. A bare number is one only if its name or SQL says which.
import { folded, kindOf, periodOf, readPeriod } from "./calendar.js";
import { saysTotal, wordsOf } from "./words.js";

// Each unit's last word in a name, its SQL functions, and its format codes. The first match counts.
const UNITS = [
  ["weekday", /(weekday|dow|day ?of ?week|星期几?|周几)$/, "weekday|dayofweek|(?:iso)?dow", "%w"],
  ["day", /(^d|\bday|^dd|\bdate|\bdt|^ds|day of month|日|日期)$/, "day|dayofmonth", "%d|%e|DD"],
  [
    "week",
    /(^w|\b(year|iso)?week|\bwk|week of year|周次?)$/,
    "(?:year)?week|weekofyear",
    "%W|%V|%v|%u|%U|IW",
  ],
  [
    "month",
    /(^m|\b(year)?month|\bmo|\bmon|\bmth|^mm|^ym|\bperiod|月[份度]?)$/,
    "month",
    "%m|%c|MM",
  ],
  ["quarter", /(^q|\bquarter|\bqtr|季度?)$/, "quarter", "Q"],
  ["year", /(^y|\byear|\byr|^yyyy|^fy|年[份度]?)$/, "(?:iso)?year", "%Y|YYYY"],
  ["hour", /(^h|\bhour|\bhr|hour of day|小时|时段)$/, "hour", "%H|%k|HH24"],
].map(([unit, name, functions, codes]) => ({
  unit,
  name,
  call: new RegExp(
    `^(cast\\s*\\(\\s*)?((${functions})\\s*\\(|(extract|date_part|date_trunc)\\s*\\(\\s*'?(${functions})\\b)`,
    "i",
  ),
  format: new RegExp(`'((%[YGx]|[IY]YYY)\\W?)?(${codes})'`),
}));
// "orders_per_day" and "last_year" are amounts.
const AMOUNT = /\b(per|this|last|prev|previous|prior|avg|total|sum|count)\b|^(每|本|上|去|今|平均)/;
const MAX_STRAY_TEXTS = 2;

/** A function from a cell to its period or null; or null, if the column is not one of periods. */
export function periodReader(column) {
  const { type, values } = column;
  if (["boolean", "json", "bytes", "uuid", "duration"].includes(type)) return null;
  const unit = unitOf(column);
  const present = [...new Set(values)].filter((value) => value !== null && !saysTotal(value));
  const readers = [(value) => readDigits(folded(value), unit), readPeriod];
  const read = readers.find((each) => readsNearlyAll(each, present, type));
  return read ? (value) => (value === null ? null : read(value)) : null;
}

export function unitOf({ name, expression, type, values }) {
  const words = wordsOf(name)
    .join(" ")
    .replace(/ (num|number|no|key|start|end)$/, "");
  const bySql = UNITS.find(({ call, format }) => call.test(expression) || format.test(expression));
  const byName = !AMOUNT.test(words) && UNITS.find((each) => each.name.test(words));
  // A lone letter may as well be a coordinate, whose values will not look like years.
  if (
    bySql ||
    (byName && (words.length > 1 || /\P{ASCII}/u.test(words) || values.every(isWhole)))
  ) {
    return (bySql || byName).unit;
  }
  // PostgreSQL names a column after the function alone.
  const isUnnamed = /^(extract|date_part)$/.test(name);
  if ((type === "text" || isUnnamed) && values.every(isRecentYearOrWord)) return "year";
  return isUnnamed && values.every((value) => value <= 12) ? "month" : undefined;
}

const isWhole = (value) => !/\./.test(value);
const isRecentYearOrWord = (value) => /^((19|20)\d\d|\D*)$/.test(value);

/** `9`, `202509` and `2025-09`, whose meaning depends on the unit. */
function readDigits(text, unit) {
  if (!unit) return null;
  const [, year, month, day] = text.match(/^((?:19|20)\d\d)(\d\d)(\d\d)$/) ?? [];
  if (day) return periodOf({ year, month, day });
  const [, ofYear, part] = text.match(/^((?:19|20)\d\d)[-/.]?(\d\d?)$/) ?? [];
  if (part && ["quarter", "month", "week"].includes(unit)) {
    return periodOf({ year: ofYear, [unit]: part });
  }
  const [, whole] = text.match(/^(\d{1,4})(\.0*)?$/) ?? [];
  return whole ? periodOf({ [unit]: whole }) : null;
}

/** Beside periods of one kind there may be a word such as "unknown", or MySQL's zero date. */
function readsNearlyAll(read, values, type) {
  const kinds = new Set();
  let strays = 0;
  for (const value of values) {
    const period = read(value);
    if (period) kinds.add(kindOf(period));
    else if (["date", "datetime"].includes(type) || !/[1-8]/.test(value)) strays += 1;
    else return false;
    if (strays > MAX_STRAY_TEXTS || kinds.size > 1) return false;
  }
  return values.length > 2 * strays;
}
