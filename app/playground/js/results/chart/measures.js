// Which numbers a chart draws, against which axis, and whether they are parts of a whole.
import { wordsOf } from "../words.js";

const MAX_MEASURES = 6;
// Beyond this ratio, the smaller of two measures is flat on the larger's axis.
const SHARED_AXIS_RATIO = 8;
const FILLER = /^(total|sum|count|cnt|num|number|avg|average|of|n)$/;
const NOT_ADDITIVE_NAME =
  /\b(avg|average|mean|median|min|max|rate|ratio|pct|percent(age)?|share|price|per|growth|margin|score|rating|age|cumulative|running)\b|均|率|比|单价|价格|最[高低大小]|累计|评分|年龄/;
const NOT_ADDITIVE_SQL = /\b(avg|median|min|max|stddev\w*|over)\s*\(|\/\s*(nullif|count|sum)\b/i;

/** Those that the question names, or else all. */
export function askedAbout(measures, question) {
  const asked = wordsOf(question ?? "").join(" ");
  const isNamed = ({ name }) => {
    const words = wordsOf(name).filter((word) => !FILLER.test(word));
    const stems = words.map((word) => word.replace(/^总|(?<=..)(s|数量?|总额)$/g, ""));
    const isAsked = (stem) => asked.includes(stem) && !/^[a-z]{0,2}$/.test(stem);
    return stems.length > 0 && stems.every(isAsked);
  };
  const named = measures.filter(isNamed);
  return named.length > 0 ? named : measures;
}

/** One or two lists of measures of a like size. Those that fit neither are left out. */
export function onAxes(measures, rows) {
  const axes = [];
  for (const measure of measures.slice(0, MAX_MEASURES)) {
    const size = rows.reduce((most, row) => Math.max(most, Math.abs(measure.number(row))), 0);
    const isLike = (axis) =>
      !size || Math.max(size / axis.size, axis.size / size) <= SHARED_AXIS_RATIO;
    const axis = axes.find(isLike);
    if (axis) axis.measures.push(measure);
    else if (axes.length < 2) axes.push({ size, measures: [measure] });
  }
  return axes.map((axis) => axis.measures);
}

/** Averages, prices and rates add up to nothing, unless they are shares that make 100%. */
export function isPartOfWhole(measure, rows) {
  const numbers = rows.map(measure.number);
  const sum = numbers.reduce((total, number) => total + number, 0);
  if (!(sum > 0) || numbers.some((number) => number < 0)) return false;
  if ([1, 100].some((whole) => Math.abs(sum / whole - 1) < 0.005)) return true;
  const words = wordsOf(measure.name).join(" ");
  const isSum = /^(round\s*\(\s*)?(sum|count)\s*\(/i.test(measure.expression);
  return (
    !NOT_ADDITIVE_SQL.test(measure.expression) &&
    (isSum || !NOT_ADDITIVE_NAME.test(words)) &&
    !measure.values.some((value) => String(value).includes("%"))
  );
}
