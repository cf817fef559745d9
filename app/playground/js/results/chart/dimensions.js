// What a chart's labels or series can be: one column, or the columns that together give a time.
import { unitOf } from "../periods.js";
import { cellText, shownText } from "../values.js";
import { wordsOf } from "../words.js";
import { SCALES, commonStep } from "./time-scale.js";

const UNIT_WORDS =
  /\b(year|yr|quarter|qtr|month|mon|week|day|date|hour|name|num|number|no|of|[a-z])\b|[年月日周季度份期]|小时/g;

/**
 * A dimension has an `id`, a `name`, its `columns`, and a row's `key` and `text`. One that
 * has an order also has a `scale` and a row's `position` on it, which is null for a row with none.
 */
export function dimensionOf(columns) {
  const cells = (row, write) => columns.map((column) => write(row[column.index], column));
  return {
    id: columns.map(({ index }) => index).join("+"),
    name: columns.map(({ name }) => name).join(", "),
    columns,
    key: (row) => JSON.stringify(cells(row, (value) => value)),
    text: (row) => cells(row, shownText).join(" · "),
  };
}

/** Whole numbers, such as ages, keep their distances along a line. */
export function countedDimension(column, rows) {
  const position = (row) => row[column.index];
  const positions = rows.map(position).filter((value) => value !== null);
  if (!positions.every(Number.isSafeInteger)) return dimensionOf([column]);
  const scale = { label: String, step: commonStep(positions) };
  return { ...dimensionOf([column]), position, scale };
}

/** The time that the columns give together, if they do, and then each one's own. */
export function timeDimensions(columns, rows) {
  const times = columns.filter(
    (column) => column.role === "time" && rows.some((row) => column.period(row)),
  );
  const whole = times.length > 1 && timeDimension(partsOfOneTime(times, columns, rows), rows);
  const own = times.map((column) => timeDimension([column], rows));
  return whole ? [whole, ...own.filter(({ id }) => id !== whole.id)] : own;
}

const fieldsOf = (column, rows) =>
  Object.keys(column.period(rows.find((row) => column.period(row))));

function partsOfOneTime([first, ...others], columns, rows) {
  const parts = [first];
  const subject = ({ name }) => wordsOf(name).join(" ").replace(UNIT_WORDS, "").trim();
  for (const column of others) {
    const known = parts.flatMap((part) => fieldsOf(part, rows));
    const added = fieldsOf(column, rows).filter((field) => !known.includes(field));
    const agrees = rows.every((row) => {
      const [period, own] = [periodIn(parts, row), column.period(row)];
      return !period || !own || known.every((name) => (own[name] ?? period[name]) === period[name]);
    });
    // A year of signing up and a month of ordering make no date, nor do a year and its best month.
    const subjects = [first, column].filter(({ name }) => !name.includes("(")).map(subject);
    const isAnother = subjects.length > 1 && subjects.every(Boolean) && subjects[0] !== subjects[1];
    const isRemark =
      !added.includes("year") &&
      columns.slice(first.index, column.index).some(({ role }) => role === "measure") &&
      new Set(rows.map(dimensionOf(parts).key)).size === rows.length;
    if (added.length > 0 && agrees && !isAnother && !isRemark) parts.push(column);
  }
  return parts;
}

function periodIn(columns, row) {
  const periods = columns.map((column) => column.period(row));
  return periods.every(Boolean) ? Object.assign({}, ...periods) : null;
}

function timeDimension(parts, rows) {
  const stated = parts.flatMap((column) => fieldsOf(column, rows));
  const { fields, make } = SCALES.find((each) => each.fields.every((f) => stated.includes(f)));
  const used = fields.length === 3 ? [...fields, "seconds"] : fields;
  const columns = parts.filter((part) => fieldsOf(part, rows).some((f) => used.includes(f)));
  const dated = rows.filter((row) => periodIn(columns, row));
  if (dated.length === 0) return dimensionOf(columns);
  const scale = make(
    dated.map((row) => periodIn(columns, row)),
    unitOf(columns.at(-1)),
    dated.map((row) => cellText(row[columns[0].index])),
  );
  const positions = new Map(dated.map((row) => [row, scale.position(periodIn(columns, row))]));
  const plain = dimensionOf(columns);
  return {
    ...plain,
    isTime: true,
    scale,
    position: (row) => positions.get(row) ?? null,
    key: (row) => positions.get(row) ?? plain.key(row),
    text: (row) => (positions.has(row) ? scale.label(positions.get(row)) : plain.text(row)),
  };
}
