// Lays the rows out for a chosen chart, and says what it leaves out. Rows are never merged unsaid.
import { count, t } from "../../core/i18n.js";
import { shortFloat } from "../numbers.js";
import { shownText } from "../values.js";
import { onAxes } from "./measures.js";
import { MAX_BARS, MAX_SERIES } from "./plan.js";

const MAX_SLOTS = 4000;
const MAX_SLICES = 12;
const MAX_POINTS = 5000;

/**
 * Gives `labels`, the `lines` with a `name`, an `axis`, and `values` and `texts` for each label, the
 * axes' `titles`, and `notes`. Labels that are not evenly spaced also have `positions`.
 */
export function chartData(plan, chart, rowsAsSorted) {
  const { kind, x, series } = chart;
  const drawable = new Set(plan.rows);
  let rows = rowsAsSorted.filter((row) => drawable.has(row));
  const notes = [
    plan.result.truncated && t("The result was cut, so the chart is incomplete."),
    plan.totals > 0 &&
      count(plan.totals, "{n} total row is not drawn.", "{n} total rows are not drawn."),
  ];
  const leaveOut = (isDrawn, name) => {
    const kept = rows.filter(isDrawn);
    const n = rows.length - kept.length;
    if (n === 1) notes.push(t("1 row with no {name} is not drawn.", { name }));
    if (n > 1) notes.push(t("{n} rows with no {name} are not drawn.", { n, name }));
    rows = kept;
  };

  const axes = onAxes(chart.measures, rows);
  const measures = axes.flat();
  const isScaled = x.scale && chart.isDistinct && kind !== "pie" && (x.isTime || kind === "line");
  if (kind === "scatter") leaveOut((row) => x.number(row) !== null, x.name);
  else if (isScaled) leaveOut((row) => x.position(row) !== null, x.name);
  else if (kind === "line") leaveOut((row) => row[x.columns[0].index] !== null, x.name);
  if (kind === "scatter" || kind === "pie") {
    leaveOut((row) => measures[0].number(row) !== null, measures[0].name);
  }

  const layout = isScaled ? alongScale : kind === "scatter" ? asPoints : inRowOrder;
  const { slots, slotOf, ...shape } = layout(rows, chart, notes);
  const lineOf = (measure, name, own) => {
    const cells = new Map(own.map((row) => [slotOf(row), row]));
    const each = (read) => slots.map((slot) => (cells.has(slot) ? read(cells.get(slot)) : null));
    return {
      name,
      axis: axes.findIndex((axis) => axis.includes(measure)),
      values: each(measure.number),
      texts: each((row) => shownText(row[measure.index], measure)),
    };
  };
  const lines = series
    ? groupsOf(rows, chart, notes).map((own) => lineOf(measures[0], series.text(own[0]), own))
    : measures.map((measure) => lineOf(measure, measure.name, rows));

  const unseen = plan.measures.filter(({ index }) =>
    [...measures, x].every((drawn) => drawn.index !== index),
  );
  if (unseen.length > 0) notes.push(t("Not drawn: {names}.", { names: namesOf(unseen) }));
  const data = { ...shape, lines, isScaled, titles: axes.map(namesOf), notes };
  if (kind === "pie") asSlices(data, plan.result);
  return { ...data, notes: notes.filter(Boolean) };
}

const namesOf = (columns) => columns.map(({ name }) => name).join(", ");

function first(list, limit, notes) {
  const sizes = { shown: limit, total: list.length };
  if (list.length > limit) notes.push(t("The chart shows the first {shown} of {total}.", sizes));
  return list.slice(0, limit);
}

function alongScale(rows, { x }, notes) {
  const { label, step = 1, mayBeAbsent, isIrregular } = x.scale;
  const present = new Set(rows.map(x.position));
  const positions = [...present].sort((a, b) => a - b);
  const length = (positions.at(-1) - positions[0]) / step + 1;
  if (isIrregular || length > MAX_SLOTS) {
    return { slots: positions, slotOf: x.position, labels: positions.map(label), positions };
  }
  const slots = Array.from({ length }, (_, index) => positions[0] + index * step).filter(
    (slot) => present.has(slot) || !mayBeAbsent?.(slot),
  );
  const n = slots.length - present.size;
  if (n > 0 && x.isTime) {
    notes.push(count(n, "{n} period has no rows.", "{n} periods have no rows."));
  }
  return { slots, slotOf: x.position, labels: slots.map(label) };
}

function inRowOrder(rows, { kind, x, series, detail }, notes) {
  const slotOf = series ? x.key : (row) => row;
  const text = (row) => (detail ? `${x.text(row)} · ${detail.text(row)}` : x.text(row));
  const labels = new Map(rows.map((row) => [slotOf(row), text(row)]));
  const limit = { bar: MAX_BARS, line: MAX_POINTS, pie: Infinity }[kind];
  const slots = first([...labels.keys()], limit, notes);
  return { slots, slotOf, labels: slots.map((slot) => labels.get(slot)) };
}

function asPoints(rows, { x }, notes) {
  const slots = first(rows, MAX_POINTS, notes);
  const labels = slots.map((row) => `${x.name}: ${shownText(row[x.index], x)}`);
  return { slots, slotOf: (row) => row, labels, positions: slots.map(x.number) };
}

/** Each series' rows. When colours run out, the largest are kept. */
function groupsOf(rows, { series, measures }, notes) {
  const byKey = new Map(rows.map((row) => [series.key(row), []]));
  for (const row of rows) byKey.get(series.key(row)).push(row);
  const groups = [...byKey.values()];
  if (series.scale) groups.sort(([a], [b]) => series.position(a) - series.position(b));
  if (groups.length <= MAX_SERIES) return groups;
  const sizes = { shown: MAX_SERIES, total: groups.length };
  notes.push(t("The chart shows the {shown} largest of {total} series.", sizes));
  const size = (own) => own.reduce((sum, row) => sum + Math.abs(measures[0].number(row)), 0);
  const largest = new Set(groups.toSorted((a, b) => size(b) - size(a)).slice(0, MAX_SERIES));
  return groups.filter((group) => largest.has(group));
}

/** A slice is a share of the whole, so the small ones are gathered and not dropped. */
function asSlices(data, { sql }) {
  const [line] = data.lines;
  if (/\b(limit|fetch\s+first)\s+\d/i.test(sql ?? "")) {
    data.notes.push(t("The slices are shares of these rows only."));
  }
  if (line.values.length <= MAX_SLICES) return;
  const bySize = [...line.values.keys()].sort((a, b) => line.values[b] - line.values[a]);
  const [kept, rest] = [bySize.slice(0, MAX_SLICES - 1), bySize.slice(MAX_SLICES - 1)];
  const sum = shortFloat(rest.reduce((total, at) => total + line.values[at], 0));
  const ending = (list, last) => [...kept.map((at) => list[at]), last];
  data.labels = ending(data.labels, String(t("{n} others", { n: rest.length })));
  Object.assign(line, { values: ending(line.values, sum), texts: ending(line.texts, `${sum}`) });
}
