// The rows at hand as CSV, by the same rules as the service's chains/export/csv_file.py.
const STARTS_A_FORMULA = /^(\s*[=+\-@＝＋－＠]|[\t\r])/;
// Signs alone, one amount or time, or a telephone number. None can call or compute anything.
const HARMLESS_FORMS = [
  /[+\-＋－]+/,
  /[+\-＋－] ?[$¥￥€£]?[\d.,:]+([eE][+-]?\d+)? ?[%％‰℃°\u4e00-\u9fff]*/,
  /-\d+ (year|month|day)s?( -?[\d.:]+( (month|day)s?)?)*/,
  /[+＋]\d+ [\d(][\d ()*…-]*/,
];
const CANNOT_RUN = new RegExp(`^ *(${HARMLESS_FORMS.map((form) => form.source).join("|")})$`);
const DURATION =
  /^(-?)P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(\.\d+)?S)?)?$/;
// MySQL's TIME ends here, and is written in hours.
const MOST_HOURS = 838;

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
  return type === "duration" ? duration(text) : text;
}

function duration(text) {
  const match = text.match(DURATION);
  if (!match) return text;
  const [sign, fraction = ""] = [match[1], match[8]];
  let [years, months, days, hours, minutes, seconds] = match.slice(2, 8).map((n) => Number(n ?? 0));
  if (!years && !months && days * 24 + hours <= MOST_HOURS && !text.includes("-", 1))
    [days, hours] = [0, days * 24 + hours];
  const parts = Object.entries({ year: years, month: months, day: days })
    .filter(([, amount]) => amount)
    .map(([unit, amount]) => `${sign}${amount} ${unit}${Math.abs(amount) === 1 ? "" : "s"}`);
  if (hours || minutes || seconds || fraction || !parts.length) {
    const clock = [hours, minutes, seconds].map((n) => `${Math.abs(n)}`.padStart(2, "0"));
    parts.push(`${sign || (/T.*-/.test(text) ? "-" : "")}${clock.join(":")}${fraction}`);
  }
  return parts.join(" ");
}
