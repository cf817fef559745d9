// Chart.js settings, in the colours of the current theme. Tooltips show the exact values.
import { locale } from "../core/i18n.js";

const LONGEST_LABEL = 22;
const LABEL_GAP = 12;
const AXIS_PIXELS = 70;
const shorten = (label) =>
  label.length > LONGEST_LABEL ? `${label.slice(0, LONGEST_LABEL - 1)}…` : label;
const toFloat = (value) => (value !== null && Number.isFinite(+value) ? +value : null);

/** Bars lie on their side when their labels would not fit beneath them. */
export function isSideways(kind, labels, width) {
  const pixels = (label) => 7 * label.replace(/[^\x00-\u024f]/gu, "ww").length + LABEL_GAP;
  return kind === "bar" && labels.length * Math.max(...labels.map(pixels)) > width - AXIS_PIXELS;
}

export function chartConfig(kind, { labels, lines }, xName, sideways) {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(name).trim();
  const seriesColour = (index) => colour(`--series-${(index % 12) + 1}`);

  const datasets = lines.map(({ name, values }, index) => ({
    label: name,
    data: values.map((value, at) =>
      kind === "scatter" ? { x: toFloat(labels[at]), y: toFloat(value) } : toFloat(value),
    ),
    backgroundColor: kind === "pie" ? labels.map((_, at) => seriesColour(at)) : seriesColour(index),
    borderColor: kind === "pie" ? colour("--surface") : seriesColour(index),
    borderWidth: kind === "line" || kind === "pie" ? 2 : 0,
    borderRadius: 3,
    maxBarThickness: 32,
    pointRadius: kind === "scatter" ? 3.5 : labels.length > 40 ? 0 : 2.5,
  }));

  const ticks = {
    color: colour("--muted"),
    maxRotation: 0,
    autoSkipPadding: kind === "bar" ? 0 : 24,
  };
  const numberAxis = (title) => ({
    ticks: { ...ticks, maxTicksLimit: 6 },
    grid: { color: colour("--line"), tickColor: "transparent" },
    border: { display: false },
    title: { display: kind === "scatter", text: title, color: colour("--muted") },
  });
  const labelAxis = {
    ticks: { ...ticks, callback: (index) => shorten(labels[index]) },
    grid: { display: false },
    border: { color: colour("--line-strong") },
  };
  const across = kind === "scatter" ? numberAxis(xName) : labelAxis;
  const up = numberAxis(lines[0].name);

  return {
    type: kind === "pie" ? "doughnut" : kind,
    data: { labels, datasets },
    options: {
      locale: locale(),
      animation: false,
      maintainAspectRatio: false,
      indexAxis: sideways ? "y" : "x",
      scales: kind === "pie" ? {} : sideways ? { x: up, y: across } : { x: across, y: up },
      interaction: kind === "line" ? { mode: "index", intersect: false } : {},
      plugins: {
        legend: {
          display: kind === "pie" || lines.length > 1,
          position: kind === "pie" ? "right" : "bottom",
          labels: { color: colour("--muted"), usePointStyle: true, boxHeight: 7 },
        },
        tooltip: {
          callbacks: {
            title: ([item]) => item && labels[item.dataIndex],
            label: ({ datasetIndex, dataIndex }) =>
              ` ${lines[datasetIndex].name}: ${lines[datasetIndex].values[dataIndex]}`,
          },
        },
      },
    },
  };
}
