// The rows at hand as CSV, by the same rules as the service's chains/export/csv_file.py.
import { durationText } from "./durations.js";

const STARTS_A_FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r])/;
// Signs alone, one amount or time, or a telephone number. None can call or compute anything.
const HARMLESS_FORMS = [
  /[+\-＋－]+/,
  /[+\-＋－] ?[$¥￥€£]?[\d.,:]+([eE][+-]?\d+)? ?[%％‰℃°\u4e00-\u9fff]*/,
  /-\d+ (year|month|day)s?( -?[\d.:]+( (month|day)s?)?)*/,
  /[+＋]\d+ [\d(][\d ()*…-]*/,
];
const CANNOT_RUN = new RegExp(`^ *(${HARMLESS_FORMS.map((form) => form.source).join("|")})$`);

/** The byte order mark tells Excel that the file is UTF-8, which keeps Chinese intact. */
export function toCsv(columns, rows) {
  const header = columns.map((column) => field(column.name));
  const body = rows.map((row) => row.map((value, at) => field(written(value, columns[at].type))));
  // A lone empty cell is quoted, or readers would skip its line as blank.
  const lines = [header, ...body].map((cells) => cells.join(",") || '""');
  return `\ufeff${lines.join("\r\n")}\r\n`;
}

function field(text) {
  if (STARTS_A_FORMULA.test(text) && !CANNOT_RUN.test(text.trimEnd())) text = `'${text}`;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function written(value, type) {
  const text = `${value ?? ""}`;
  if (type === "datetime") return text.replace(/^(\d{4}-\d\d-\d\d)T/, "$1 ");
  return type === "duration" ? durationText(text) : text;
}
