// Chooses a chart for a result, and keeps a reader's own choices to those that tell the truth.
import { countedDimension, dimensionOf, timeDimensions } from "./dimensions.js";
import { askedAbout, isPartOfWhole } from "./measures.js";
import { totalRows } from "./totals.js";

export const MAX_SERIES = 12;
export const MAX_BARS = 30;
export const ALL = "all";

/**
 * Null when nothing can be drawn. Otherwise the `rows` that are not totals, the `dimensions` and
 * `measures` to choose from, and the suggested `kind` and `x`. `kind` is "none" when no chart would
 * be a fair summary.
 */
export function planChart(result, columns) {
  const totals = totalRows(result, columns);
  const rows = result.rows.filter((row) => !totals.has(row));
  const having = (...roles) => columns.filter(({ role }) => roles.includes(role));
  let measures = having("measure");
  if (rows.length < 2 || columns.length < 2 || measures.length === 0) return null;

  const varies = (dimension) => distinct(rows, dimension) > 1;
  const times = timeDimensions(columns, rows).filter(varies);
  const [labels, ids] = ["label", "id"].map((role) =>
    having(role)
      .map((column) => dimensionOf([column]))
      .filter(varies),
  );
  const dimensions = [...times, ...labels, ...ids];
  // A status or an age is a whole number too. It labels the rows if nothing else tells them apart.
  for (const column of measures.slice(0, -1)) {
    const code = countedDimension(column, rows);
    const isLabel = dimensions.length > 0 ? distinct(rows, code) <= MAX_SERIES : true;
    if (column.type !== "integer" || !isLabel || isKey(rows, ...dimensions)) break;
    if (!isKey(rows, ...dimensions, code)) continue;
    dimensions.push(code);
    measures = measures.filter((measure) => measure !== column);
  }
  if (dimensions.length === 0 && measures.length < 2) return null;

  const plan = { result, rows, totals: totals.size, dimensions, measures };
  return { ...plan, ...suggestion(plan, times, labels, ids) };
}

function suggestion(plan, times, labels, ids) {
  const { rows, dimensions } = plan;
  if (dimensions.length === 0) return { kind: "scatter" };
  const fits = (x) => arrange(plan, x).isDistinct;
  const label = labels.find((x) => isKey(rows, x));
  const time = times.find(fits);
  // A list of records that happens to hold a date is no time series.
  const key = label ?? ids.find((x) => isKey(rows, x) && x.columns[0].index === 0);
  const isList = key?.columns[0].index < time?.columns[0].index;
  if (time && !isList) return { kind: "line", x: time.id };
  const named = label ?? (!isList && labels.find(fits));
  if (named) return { kind: "bar", x: named.id };
  const [first] = dimensions;
  if (dimensions.length > 1 || !fits(first)) return { kind: "none", x: first.id };
  if (rows.length <= MAX_BARS) return { kind: "bar", x: first.id };
  return { kind: first.scale || plan.measures.length > 1 ? "scatter" : "none", x: first.id };
}

const distinct = (rows, ...dimensions) =>
  new Set(rows.map((row) => JSON.stringify(dimensions.map(({ key }) => key(row))))).size;
const isKey = (rows, ...dimensions) => distinct(rows, ...dimensions) === rows.length;

/** The `series` that go with these labels, and whether each row then has a place of its own. */
function arrange({ rows: all, dimensions, measures }, x) {
  const rows = x.isTime ? all.filter((row) => x.position(row) !== null) : all;
  const others = dimensions.filter(({ columns }) => !columns.some((c) => x.columns.includes(c)));
  const repeats = (series) => {
    const count = distinct(rows, series);
    return count > 1 && (count <= rows.length / 2 || (count <= MAX_SERIES && count < rows.length));
  };
  if (isKey(rows, x)) {
    // Even with one city a month, a line must not run from one city to another.
    const isGroup = (other) =>
      !other.isTime && other.columns[0].index < measures[0].index && repeats(other);
    const isGrouped = x.isTime && !others.some((other) => !other.isTime && isKey(rows, other));
    return { isDistinct: true, series: isGrouped ? others.find(isGroup) : undefined };
  }
  const splitting = others.filter((other) => distinct(rows, x, other) > distinct(rows, x));
  const together = dimensionOf([...new Set(splitting.flatMap(({ columns }) => columns))]);
  // Names that are nearly all different are a list, in which two people share a name.
  const isList = !x.isTime && distinct(rows, x) > 0.75 * rows.length;
  const series = [...splitting, together].find((each) => isKey(rows, x, each) && repeats(each));
  if (series && !isList) return { isDistinct: true, series };
  const detail = splitting.find((each) => isKey(rows, x, each));
  return { isDistinct: isList && Boolean(detail), detail };
}

/**
 * What to draw. `wishes` has `kind`, `x` and `y`, perhaps made for other rows; one that does not
 * hold gives way to the suggestion. `kinds`, `xs` and `ys` are what the reader may choose next.
 */
export function chooseChart(plan, wishes) {
  const { rows, dimensions, measures, result } = plan;
  const find = (id) => dimensions.find((dimension) => dimension.id === String(id));
  const x = find(wishes.x) ?? find(plan.x);
  const { series, detail, isDistinct } = x ? arrange(plan, x) : {};
  const asked = askedAbout(measures, result.question);
  const wished = measures.find(({ index }) => String(index) === String(wishes.y));
  const single = wished ?? asked[0];
  const numbers = [...dimensions.filter(isCounted).map(asMeasure), ...measures];
  const isWhole = isDistinct && !series && !result.truncated;
  const kinds = [
    x && !(isDistinct && x.scale?.isIrregular) && "bar",
    isDistinct && !detail && "line",
    isWhole && !(x.isTime && rows.length > MAX_SERIES) && isPartOfWhole(single, rows) && "pie",
    numbers.length > 1 && "scatter",
  ].filter(Boolean);
  const kind = [wishes.kind, plan.kind, ...kinds].find((each) => kinds.includes(each));

  if (kind === "scatter") {
    const y = wished ?? asked.at(-1);
    const xs = numbers.filter((each) => each !== y).map(asAxis);
    const across = xs.find(({ id }) => id === String(wishes.x)) ?? xs.at(-1);
    return { kind, kinds, x: across, xs, measures: [y], ys: measures, y: y.index };
  }
  const takesMany = kind !== "pie" && !series && measures.length > 1;
  const drawn = !takesMany || wished ? [single] : wishes.y === ALL ? measures : asked;
  const y = drawn.length > 1 ? ALL : single.index;
  const choices = { kinds, xs: dimensions, ys: measures, takesMany };
  return { ...choices, kind, x, y, measures: drawn, series, detail, isDistinct };
}

const isCounted = ({ scale, isTime }) => scale && !isTime;
const asMeasure = ({ columns }) => columns[0];
const asAxis = (measure) => ({ ...measure, id: String(measure.index) });
