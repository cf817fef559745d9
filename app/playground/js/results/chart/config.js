// Chart.js settings, in the colours of the current theme. Tooltips show values as the table does.
import { locale } from "../../core/i18n.js";

const LONGEST_LABEL = 22;
const LONGEST_TITLE = 40;
const LABEL_GAP = 12;
const AXIS_PIXELS = 90;
const BAR_PIXELS = 8;
const MOST_DOTS = 40;
// Between irregular instants, a wait this many times the usual one is a gap.
const GAP_RATIO = 20;

// The end of a long label often tells it from its neighbours.
function shorten(text, longest = LONGEST_LABEL) {
  const letters = [...text];
  if (letters.length <= longest) return text;
  return `${letters.slice(0, longest - 8).join("")}…${letters.slice(-7).join("")}`;
}

export const colour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(name).trim();
const seriesColour = (index) => colour(`--series-${(index % 12) + 1}`);

/** Bars lie on their side when their labels would not fit beneath them. Time always runs across. */
export function isSideways({ kind }, { labels, isScaled }, width) {
  if (kind !== "bar" || isScaled) return false;
  const pixels = (label) => 7 * label.replace(/[^\x00-\u024f]/gu, "ww").length + LABEL_GAP;
  return labels.length * Math.max(...labels.map(pixels)) > width - AXIS_PIXELS;
}

export const sidewaysHeight = ({ labels, lines }) =>
  labels.length * (12 + BAR_PIXELS * Math.min(lines.length, 4)) + (lines.length > 1 ? 130 : 60);

export function chartConfig(chart, data, sideways) {
  const { kind, series } = chart;
  const { labels, lines, titles } = data;
  const [across, up] = sideways ? ["y", "x"] : ["x", "y"];
  const valueAxes = titles.map((_, at) => [at ? `${up}2` : up, valueAxis(data, at, up, kind)]);
  const scales = Object.fromEntries([[across, labelAxis(chart, data)], ...valueAxes]);
  const datasets = lines.map((line, index) => ({
    ...dataset(kind, data, line, index),
    [`${up}AxisID`]: valueAxes[line.axis][0],
  }));
  const legendTitle = kind === "pie" ? `${titles[0]} · ${chart.x.name}` : series?.name;
  return {
    type: kind === "pie" ? "doughnut" : kind,
    data: { labels, datasets },
    options: {
      locale: locale(),
      animation: false,
      maintainAspectRatio: false,
      indexAxis: across,
      scales: kind === "pie" ? {} : scales,
      interaction: kind === "line" ? { mode: "index", intersect: false } : {},
      plugins: {
        legend: {
          display: Boolean(legendTitle) || lines.length > 1,
          position: kind === "pie" ? "right" : "bottom",
          title: legendTitle ? axisTitle(legendTitle) : {},
          labels: { color: colour("--muted"), usePointStyle: true, boxHeight: 7 },
        },
        tooltip: {
          filter: ({ datasetIndex, dataIndex }) => lines[datasetIndex].texts[dataIndex] !== null,
          callbacks: {
            title: ([item]) => item && labels[item.dataIndex],
            label: ({ datasetIndex, dataIndex }) =>
              ` ${lines[datasetIndex].name}: ${lines[datasetIndex].texts[dataIndex]}`,
          },
        },
      },
    },
  };
}

function dataset(kind, { labels, positions }, { name, values }, index) {
  const longestWait = kind === "line" && positions ? GAP_RATIO * usualWait(positions, values) : 0;
  const isJoined = (at, to) =>
    (values[to] ?? null) !== null &&
    (!longestWait || Math.abs(positions[to] - positions[at]) <= longestWait);
  // A point between two gaps has no line to show it.
  const hasDot = (at) =>
    labels.length <= MOST_DOTS || !(isJoined(at, at - 1) || isJoined(at, at + 1));
  return {
    label: name,
    data: positions ? values.map((y, at) => ({ x: positions[at], y })) : values,
    spanGaps: longestWait || false,
    backgroundColor: kind === "pie" ? labels.map((_, at) => seriesColour(at)) : seriesColour(index),
    borderColor: kind === "pie" ? colour("--surface") : seriesColour(index),
    borderWidth: kind === "line" || kind === "pie" ? 2 : 0,
    borderRadius: 3,
    maxBarThickness: 32,
    pointRadius: kind === "scatter" ? 3.5 : values.map((_, at) => (hasDot(at) ? 2.5 : 0)),
  };
}

function usualWait(positions, values) {
  const own = positions.filter((_, at) => values[at] !== null);
  const waits = own.slice(1).map((position, at) => position - own[at]);
  return waits.sort((a, b) => a - b)[(waits.length - 1) >> 1] ?? 0;
}

const axisTitle = (text, color = colour("--muted")) => ({
  display: true,
  text: shorten(text, LONGEST_TITLE),
  color,
});
const ticks = (more) => ({ color: colour("--muted"), maxRotation: 0, ...more });

function labelAxis({ kind, x }, { labels, positions, isScaled }) {
  const axis = { title: axisTitle(x.name), border: { color: colour("--line-strong") } };
  if (kind === "scatter") {
    return { ...axis, ticks: ticks({ maxTicksLimit: 6 }), grid: { color: colour("--line") } };
  }
  const skipping = { autoSkip: kind === "line" || Boolean(isScaled), autoSkipPadding: 16 };
  const callback = positions ? (at) => x.scale.label(Math.round(at)) : (at) => shorten(labels[at]);
  return {
    ...axis,
    ...(positions && { type: "linear", min: positions[0], max: positions.at(-1) }),
    ticks: ticks({ ...skipping, callback, ...(positions && { count: 4 }) }),
    grid: { display: false },
  };
}

function valueAxis({ lines, titles }, at, direction, kind) {
  const own = lines.filter(({ axis }) => axis === at);
  const isOneOfTwo = titles.length > 1;
  const color = isOneOfTwo && own.length === 1 ? seriesColour(lines.indexOf(own[0])) : undefined;
  const isWhole = own.every(({ values }) => values.every((value) => value % 1 === 0));
  const isPercent = own.every(({ texts }) => texts.some((text) => text?.endsWith("%")));
  return {
    type: "linear",
    axis: direction,
    position: { x: ["bottom", "top"], y: ["left", "right"] }[direction][at],
    beginAtZero: kind === "bar" || isOneOfTwo,
    title: axisTitle(isPercent ? `${titles[at]} (%)` : titles[at], color),
    ticks: ticks({ maxTicksLimit: 6, ...(isWhole && { precision: 0 }) }),
    grid: { display: at === 0, color: colour("--line"), tickColor: "transparent" },
    border: { display: false },
    ...(isOneOfTwo && rangeWithSharedZero(lines, at)),
  };
}

/** With a loss on either of two axes, both are centred on zero, so that bars start level. */
function rangeWithSharedZero(lines, at) {
  if (!lines.some(({ values }) => values.some((value) => value < 0))) return {};
  const sizes = lines.flatMap(({ axis, values }) => (axis === at ? values.map(Math.abs) : []));
  const largest = sizes.reduce((most, size) => Math.max(most, size), 0);
  return { suggestedMin: -largest, suggestedMax: largest };
}
