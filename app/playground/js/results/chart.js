// A chart of a result, with controls to switch its kind and columns.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { segments, select } from "../ui/controls.js";
import { chartConfig, isSideways } from "./chart-config.js";
import { chartData } from "./chart-plan.js";
import { isNumeric } from "./values.js";

const KINDS = { bar: t("Bar"), line: t("Line"), pie: t("Pie"), scatter: t("Scatter") };
const BAR_PIXELS = 20;

/** `table` supplies the rows, so bars follow its order. Call `draw` once it is on the page. */
export class ResultChart {
  #plot = h(".plot");
  #note = h("small");
  #axes = h(".row.axes");
  #chart;

  constructor(suggested, table, chosen, onChoice) {
    Object.assign(this, { suggested, table, onChoice, columns: table.result.columns });
    this.plan = { ...suggested, kind: suggested.kind === "none" ? "bar" : suggested.kind, ...chosen };
    const kinds = Object.entries(KINDS).filter(
      ([kind]) => kind !== "scatter" || suggested.measures.length > 1,
    );
    const switcher = segments(t("Kind of chart"), kinds, this.plan.kind, (kind) =>
      this.#setKind(kind),
    );
    this.element = h("figure.chart", h(".row", switcher, this.#axes), this.#plot, this.#note);
    this.element.addEventListener("redraw", () => this.draw());
    this.#showAxes();
  }

  async draw() {
    if (this.element.hidden) return;
    await import("../../vendor/chart.js/chart.umd.min.js");
    const { kind, x, y, series } = this.plan;
    // Series belong to the suggested labels, and a pie has only one.
    const grouped = x === this.suggested.x && ["bar", "line"].includes(kind);
    const data = chartData(
      { kind, x, y, series: grouped ? series : undefined },
      this.columns,
      this.table.rows,
    );
    this.#chart?.destroy();
    if (kind === "pie" && data.lines[0].values.some((value) => value < 0)) {
      fill(this.#note);
      return fill(this.#plot, h("p.nothing", t("A pie cannot show negative values.")));
    }
    const shown = { shown: data.labels.length, total: data.total };
    fill(
      this.#note,
      shown.shown < shown.total && t("The chart shows the first {shown} of {total}.", shown),
    );
    const sideways = isSideways(kind, data.labels, this.#plot.clientWidth);
    const height = Math.max(200, data.labels.length * BAR_PIXELS + 36);
    this.#plot.style.minHeight = sideways ? `${height}px` : "";
    const names = { kind: KINDS[kind], x: this.columns[x].name, y: this.columns[y].name };
    const canvas = h("canvas", {
      "role": "img",
      "aria-label": t("{kind} chart of {y} by {x}", names),
    });
    fill(this.#plot, canvas);
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    this.#chart = new Chart(canvas, chartConfig(kind, data, names.x, sideways));
  }

  #setKind(kind) {
    const { plan, suggested } = this;
    if (kind === "scatter" && !suggested.measures.includes(plan.x)) {
      plan.x = suggested.measures.findLast((index) => index !== plan.y);
    } else if (plan.kind === "scatter" && kind !== "scatter") plan.x = suggested.x;
    plan.kind = kind;
    this.#showAxes();
    this.#changed();
  }

  #changed() {
    const { kind, x, y } = this.plan;
    this.onChoice({ kind, x, y });
    this.draw();
  }

  #showAxes() {
    const picker = (label, axis, allows) => {
      const choices = this.columns.flatMap((column, index) =>
        allows(column) ? [[index, column.name]] : [],
      );
      return select(label, choices, this.plan[axis], (index) => {
        this.plan[axis] = Number(index);
        this.#changed();
      });
    };
    fill(
      this.#axes,
      this.columns.length > 2 && [
        picker(t("Labels"), "x", (column) => this.plan.kind !== "scatter" || isNumeric(column)),
        picker(t("Values"), "y", isNumeric),
      ],
    );
  }
}

// A canvas does not follow CSS. Asking the page for its charts keeps no removed one alive.
addEventListener("themechange", () => {
  for (const chart of document.querySelectorAll(".chart")) chart.dispatchEvent(new Event("redraw"));
});
