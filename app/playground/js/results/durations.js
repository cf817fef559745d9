// Durations, which the service sends as ISO 8601: MySQL's TIME 09:30:00 is PT9H30M.
const DURATION =
  /^(-?)P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(\.\d+)?S)?)?$/;
// MySQL's TIME ends here, and is written in hours.
const MOST_HOURS = 838;
const PART = /(-?[\d.]+)([A-Z])/g;
const DATE_SECONDS = { Y: 31_557_600, M: 2_592_000, W: 604_800, D: 86_400 };
const TIME_SECONDS = { H: 3600, M: 60, S: 1 };

/** As a database writes it. */
export function durationText(text) {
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

export function durationSeconds(text) {
  const [date, time = ""] = text.split("T");
  const sum = (part, units) =>
    [...part.matchAll(PART)].reduce((total, [, n, unit]) => total + n * units[unit], 0);
  return (text.startsWith("-") ? -1 : 1) * (sum(date, DATE_SECONDS) + sum(time, TIME_SECONDS));
}
