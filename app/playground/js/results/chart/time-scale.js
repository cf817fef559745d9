// Puts periods on a line: each has a whole `position`, so that one without rows leaves a gap.
import { MONTHS, WEEKDAYS } from "../calendar.js";

const DAY = 86_400;
// A year in which every month and day exists.
const LEAP_YEAR = 2000;
const pad = (number) => String(number).padStart(2, "0");
const daysOf = ({ year = LEAP_YEAR, month, day }) => Date.UTC(year, month - 1, day) / 1000 / DAY;
const isoOf = (seconds) => new Date(seconds * 1000).toISOString().replace("T", " ");
const divisor = (a, b) => (b ? divisor(b, a % b) : a);
export const commonStep = (positions) =>
  positions.reduce((step, position) => divisor(step, Math.abs(position - positions[0])), 0) || 1;

/**
 * The scales, finest first, each with the fields that it needs. `make(periods, unit, texts)` gives
 * `position(period)` and `label(position)`, and perhaps the `step` between positions, whether one
 * `mayBeAbsent` from the calendar, and whether the periods are `isIrregular` instants.
 */
export const SCALES = [
  { fields: ["year", "month", "day"], make: dates },
  { fields: ["year", "week"], make: weeks },
  { fields: ["year", "month"], make: () => months },
  { fields: ["year", "quarter"], make: () => quarters },
  { fields: ["month", "day"], make: () => daysOfYear },
  { fields: ["seconds"], make: clock },
  { fields: ["day"], make: cycle("day", 31) },
  { fields: ["weekday"], make: cycle("weekday", 7, WEEKDAYS) },
  { fields: ["week"], make: cycle("week", 52) },
  { fields: ["month"], make: cycle("month", 12, MONTHS) },
  { fields: ["quarter"], make: cycle("quarter", 4) },
  { fields: ["year"], make: years },
];

const months = {
  position: ({ year, month }) => year * 12 + month - 1,
  label: (at) => `${Math.floor(at / 12)}-${pad((at % 12) + 1)}`,
};

const quarters = {
  position: ({ year, quarter }) => year * 4 + quarter - 1,
  label: (at) => `${Math.floor(at / 4)} Q${(at % 4) + 1}`,
};

const daysOfYear = {
  position: daysOf,
  label: (at) => isoOf(at * DAY).slice(5, 10),
  mayBeAbsent: (at) => at === daysOf({ month: 2, day: 29 }),
};

function years(periods) {
  // A census every ten years misses nothing.
  const step = commonStep(periods.map(({ year }) => year));
  return { position: ({ year }) => year, label: String, step: step % 5 ? 1 : step };
}

function weeks() {
  return {
    position: ({ year, week }) => year * 54 + week,
    label: (at) => `${Math.floor(at / 54)}-W${pad(at % 54)}`,
    mayBeAbsent: (at) => [0, 53].includes(at % 54),
  };
}

/** A truncated date stands for its week, month, quarter or year. */
function dates(periods, unit) {
  const all = (test) => periods.every(test);
  if (!all(({ seconds = 0 }) => seconds === (periods[0].seconds ?? 0))) return instants(periods);
  if (all(({ day }) => day === 1)) {
    if (unit !== "month" && unit !== "quarter" && all(({ month }) => month === 1)) {
      return years(periods);
    }
    if (unit === "month" || !all(({ month }) => month % 3 === 1)) return months;
    return { ...quarters, position: (period) => months.position(period) / 3 };
  }
  const dateOf = (days) => isoOf(days * DAY).slice(0, 10);
  if (all((period) => dateOf(daysOf(period) + 1).endsWith("-01"))) {
    const lastDay = (at) => daysOf({ year: Math.floor(at / 12), month: (at % 12) + 2, day: 0 });
    const step = unit !== "month" && all(({ month }) => month % 3 === 0) ? 3 : 1;
    return { position: months.position, label: (at) => dateOf(lastDay(at)), step };
  }
  const step = commonStep(periods.map(daysOf)) % 7 ? 1 : 7;
  return { position: daysOf, label: dateOf, step };
}

function instants(periods) {
  const position = (period) => daysOf(period) * DAY + (period.seconds ?? 0);
  return timesOfDay(periods, position, 0);
}

function clock(periods, unit) {
  const scale = timesOfDay(periods, ({ seconds }) => seconds, "0000-00-00 ".length);
  return unit === "hour" ? { ...scale, step: Math.min(scale.step, 3600) } : scale;
}

function timesOfDay(periods, position, labelStart) {
  const positions = periods.map(position);
  const step = positions.every(Number.isInteger) ? commonStep(positions) : 1;
  const labelEnd = positions.every((at) => at % 60 === 0) ? 16 : 19;
  return {
    position,
    label: (at) => isoOf(at).slice(labelStart, labelEnd),
    step,
    isIrregular: step < 300,
  };
}

/** Months without a year are in calendar order, unless the rows run on, as November to February. */
function cycle(field, length, names = []) {
  return (periods, unit, texts) => {
    const written = new Map(periods.map((period, at) => [period[field], texts[at].trim()]));
    const order = [...written.keys()];
    const runsOn =
      order.length > 2 &&
      order.every((number, at) => !at || number === (order[at - 1] % length) + 1);
    const start = runsOn ? order[0] : 0;
    return {
      position: (period) => period[field] + (period[field] < start ? length : 0),
      label(at) {
        const number = runsOn && at > length ? at - length : at;
        return written.get(number) ?? writtenLike([...written.values()], number, names);
      },
    };
  };
}

/** The label of a period without rows, in the manner of those that have some. */
function writtenLike(examples, number, names) {
  const [example] = examples;
  if (/\d/.test(example)) {
    const isPadded = examples.some((each) => /\b0\d/.test(each));
    return example.replace(/[\d.]+/, isPadded ? pad(number) : number);
  }
  if (/^[a-z]/i.test(example)) {
    return names[number - 1].slice(0, examples.every(({ length }) => length <= 4) ? 3 : undefined);
  }
  const numeral = number > 10 ? `十${"一二"[number - 11]}` : "一二三四五六七八九十"[number - 1];
  return example.replace(/[一二三四五六七八九十日天]+/, numeral);
}
