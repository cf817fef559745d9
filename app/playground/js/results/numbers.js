// Numbers as a database writes them: exact, formatted as text, or as floats with a tail of noise.
const PLAIN = /^([+-]?\d+)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const LONGEST_FORMATTED = 80;
const POWERS = { k: 3, K: 3, 千: 3, 万: 4, M: 6, 百万: 6, 千万: 7, 亿: 8, B: 9, 万亿: 12 };
const formatted = (groupMarks, point) =>
  new RegExp(
    String.raw`^(?<before>[(+\-\s]*)(?<currency>[A-Z]{0,2}\p{Sc}|RMB|CNY|USD|EUR)?(?<after>[(+\-\s]*)` +
      String.raw`(?=${point}?\d)(?<whole>\d{1,3}(?:[${groupMarks}]\d{3})+|\d*)` +
      String.raw`(?:${point}(?<fraction>\d+))?(?:[eE](?<exponent>[+-]?\d{1,3}))?\s*` +
      String.raw`(?<power>万亿|[百千]万|[万亿]|千(?![克米瓦])|[kKMB](?![a-zA-Z]))?\s*` +
      String.raw`(?<unit>[%‰°\p{Sc}\p{L}]{0,6})\)?$`,
    "u",
  );
const STYLES = [formatted(", '", "\\."), formatted(". ", ",")];

/** As `digits` × 10^`exponent`, or null. */
export function exactNumber(value) {
  const [, whole, fraction = "", exponent = 0] = String(value).match(PLAIN) ?? [];
  if (whole === undefined || Math.abs(exponent) > 999) return null;
  return { digits: BigInt(whole + fraction), exponent: exponent - fraction.length };
}

export function compareExact(a, b) {
  const shift = 10n ** BigInt(Math.abs(a.exponent - b.exponent));
  const [left, right] =
    a.exponent > b.exponent ? [a.digits * shift, b.digits] : [a.digits, b.digits * shift];
  return (left > right) - (left < right);
}

export const toFloat = (number) => number && Number(`${number.digits}e${number.exponent}`);

/**
 * How to read a column of texts such as `1,376,983.80`, `12.5%` or `¥3.2万`, or null if it is not
 * one. Its numbers share a style and a unit; a text with no digit, such as `n/a`, reads as null.
 * `isAmount` tells these from bare digits, which may be phone numbers or codes.
 */
export function numbersInText(values) {
  const present = values.filter((value) => value !== null);
  const texts = present.filter((value) => /\p{Nd}/u.test(value));
  if (texts.length === 0 || texts.length < present.length / 2) return null;
  const style = STYLES.find((each) => texts.every((text) => readFormatted(text, each)));
  if (!style) return null;
  const numbers = texts.map((text) => readFormatted(text, style));
  if (new Set(numbers.map(({ unit }) => unit).filter(Boolean)).size > 1) return null;
  return {
    read: (value) => readFormatted(value, style),
    isAmount: numbers.some(({ isAmount }) => isAmount),
  };
}

function readFormatted(value, style) {
  const text = String(value).normalize("NFKC").replace("−", "-").trim();
  const parts = text.length <= LONGEST_FORMATTED && text.match(style)?.groups;
  if (!parts) return null;
  const { before, currency = "", after, whole, fraction = "", exponent = 0, power, unit } = parts;
  // Accountants put a loss in brackets.
  const sign = /[-(]/.test(before + after) ? -1n : 1n;
  return {
    digits: sign * BigInt(whole.replace(/\D/g, "") + fraction),
    exponent: Number(exponent) + (POWERS[power] ?? 0) - fraction.length,
    unit: currency + unit,
    isAmount: Boolean(currency || fraction || power) || /[,.']|[%‰元\p{Sc}]$/u.test(whole + unit),
  };
}

// People type fewer digits than this. A float with more has come out of arithmetic.
const TYPED_DIGITS = 13;
const FLOAT_DIGITS = 15;
const LEAST = { digits: 6, decimals: 4 };

/** 60770.700000000026 as 60770.7, and a third as 0.333333. No whole digit is dropped. */
export function shortFloat(value) {
  if (Number.isInteger(value) || Number(value.toPrecision(TYPED_DIGITS)) === value) return value;
  const wholeDigits = Math.floor(Math.log10(Math.abs(value))) + 1;
  const digits = Math.max(LEAST.digits, Math.min(wholeDigits + LEAST.decimals, FLOAT_DIGITS));
  return Number(value.toPrecision(Math.max(digits, wholeDigits)));
}

/** With thousands separators, from five digits on, so that a year has none. */
export const grouped = (text) =>
  text.replace(/(?<=^-?)\d{5,}(?=\.\d+$|$)/, (whole) => BigInt(whole).toLocaleString("en"));
