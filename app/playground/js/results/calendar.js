// Reads a period written as text, in English or Chinese, as the fields that it states:
// year, quarter, month, week, day, weekday (Monday is 1) and seconds since midnight.
const NUMERALS = ["一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二"];
export const MONTHS = [
  ...["January", "February", "March", "April", "May", "June", "July"],
  ...["August", "September", "October", "November", "December"],
];
export const WEEKDAYS = [
  ...["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
];
const RANGES = {
  year: [1000, 9998],
  quarter: [1, 4],
  month: [1, 12],
  week: [0, 53],
  day: [1, 31],
  weekday: [0, 7],
  hour: [0, 24],
};
const LONGEST = 40;

const YEAR = String.raw`(?:fy ?)?(?<year>\d{4})`;
const MONTH_NAME = "(?<month>[a-z]{3,9})\\.?";
const QUARTER = "(?:q|第(?=.季))?(?<quarter>(?<=q)\\d|[\\d一二三四](?=季))(?:季度?)?";
const WEEK = String.raw`(?:w|week ?|第)(?<week>\d\d?)周?`;
const CLOCK = String.raw`(?<hour>\d\d?)(?:[时点]|:(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?)`;
const ZONE = String.raw`(?: ?z| ?[+-]\d\d(?::?\d\d)?)?`;
const DATE = String.raw`${YEAR}[-/.年] ?(?<month>\d\d?)[-/.月] ?(?<day>\d\d?)[日号]?`;
const FORMS = [
  `${DATE}(?:[t ]${CLOCK}?${ZONE})?`,
  String.raw`${YEAR}[-/年] ?(?<month>\d\d?)(?:月份?)?`,
  String.raw`(?<month>\d\d?)[-/]${YEAR}`,
  `${YEAR}[-/ 年]*${QUARTER}`,
  `${QUARTER}[-/ ]*${YEAR}`,
  `${YEAR}[-/ 年]*${WEEK}`,
  `${YEAR}[-/ ]+${MONTH_NAME}`,
  String.raw`${MONTH_NAME}[-/, ]+(?:(?<day>\d\d?),? )?${YEAR}`,
  String.raw`(?<day>\d\d?)[- ]${MONTH_NAME}[-, ]+${YEAR}`,
  `${YEAR}年度?`,
  String.raw`(?<month>\d\d?|[一二三四五六七八九十]{1,2})月份?`,
  String.raw`(?<month>\d\d?)月(?<day>\d\d?)[日号]`,
  MONTH_NAME,
  "(?<weekday>[a-z]{3,9})",
  "(?:星期|周|礼拜)(?<weekday>[一二三四五六日天])",
  QUARTER,
  WEEK,
  CLOCK + ZONE,
].map((form) => new RegExp(`^${form}$`));

export const folded = (value) => String(value).normalize("NFKC").trim().toLowerCase();

/** Null unless the text is a period by itself, as `2025-Q3` or `三月` is and `3` is not. */
export function readPeriod(value) {
  const text = folded(value);
  if (text.length > LONGEST) return null;
  for (const form of FORMS) {
    const parts = text.match(form)?.groups;
    const period = parts && periodOf(parts);
    if (period) return period;
  }
  return null;
}

/** The fields for these parts, each a number or a name. Null if the calendar has no such period. */
export function periodOf({ minute = 0, second = 0, ...parts }) {
  const fields = {};
  for (const [name, text] of Object.entries(parts)) {
    if (text === undefined) continue;
    fields[name] = numberOf(name, text);
    if (!(fields[name] >= RANGES[name][0] && fields[name] <= RANGES[name][1])) return null;
  }
  const { hour, ...period } = fields;
  if (hour !== undefined) period.seconds = hour * 3600 + minute * 60 + Number(second);
  return period;
}

function numberOf(field, text) {
  if (/^\d+$/.test(text)) return Number(text);
  if (/^[日天]$/.test(text)) return 7;
  const names = { month: MONTHS, weekday: WEEKDAYS }[field] ?? [];
  const index = names.findIndex((name) => name.toLowerCase().startsWith(text));
  return Math.max(index, NUMERALS.indexOf(text)) + 1 || NaN;
}

/** The fields that a period states, as one text: periods of a kind can be compared. */
export const kindOf = (period) =>
  Object.keys(period)
    .filter((field) => field !== "seconds" || !period.day)
    .sort()
    .join();

const BY_SIZE = ["year", "quarter", "month", "week", "day", "weekday", "seconds"];

export function comparePeriods(a, b) {
  for (const field of BY_SIZE) {
    const difference = (a[field] ?? 0) - (b[field] ?? 0);
    if (difference) return difference;
  }
  return 0;
}
