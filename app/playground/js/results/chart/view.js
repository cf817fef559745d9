// A chart of a result, with controls to switch its kind and columns, and to save it.
import { fill, h } from "../../core/dom.js";
import { download } from "../../core/files.js";
import { t } from "../../core/i18n.js";
import { said } from "../../core/notices.js";
import { iconButton, segments, select } from "../../ui/controls.js";
import { chartConfig, isSideways, sidewaysHeight } from "./config.js";
import { chartData } from "./data.js";
import { chartImage } from "./image.js";
import { ALL, chooseChart } from "./plan.js";

const KINDS = { bar: t("Bar"), line: t("Line"), pie: t("Pie"), scatter: t("Scatter") };

/** `table` supplies the rows, so bars follow its order. Call `draw` when it is to be seen. */
export class ResultChart {
  #controls = h(".row");
  #plot = h(".plot");
  #notes = h("figcaption");
  #wishes;
  #chosen;
  #data;
  #sideways;
  #drawn;

  constructor(plan, table, wishes, onChoice) {
    Object.assign(this, { plan, table, onChoice });
    this.element = h("figure.chart", this.#controls, this.#plot, this.#notes);
    this.element.addEventListener("redraw", () => this.draw());
    this.#choose({ kind: wishes?.kind, x: wishes?.x, y: wishes?.y });
    // A chart may be drawn while it is folded away, or before a phone is turned.
    new ResizeObserver(() => {
      if (this.#data && this.#fitsSideways() !== this.#sideways) this.draw();
    }).observe(this.#controls);
  }

  async draw() {
    if (this.element.hidden) return;
    await loadLibrary();
    this.#data = chartData(this.plan, this.#chosen, this.table.rows);
    this.#sideways = this.#fitsSideways();
    this.#plot.style.minHeight = this.#sideways
      ? `max(200px, ${sidewaysHeight(this.#data)}px)`
      : "";
    const canvas = h("canvas", { "role": "img", "aria-label": this.#description() });
    this.#drawn?.destroy();
    fill(this.#plot, canvas);
    fill(
      this.#notes,
      this.#data.notes.map((note) => h("small", note, " ")),
    );
    this.#drawn = new Chart(canvas, chartConfig(this.#chosen, this.#data, this.#sideways));
  }

  #fitsSideways() {
    return isSideways(this.#chosen, this.#data, this.#plot.clientWidth);
  }

  #description() {
    const { kind, x, series } = this.#chosen;
    return t("{kind} chart of {y} by {x}", {
      kind: KINDS[kind],
      x: series ? `${x.name}, ${series.name}` : x.name,
      y: this.#data.titles.join(", "),
    });
  }

  async #save() {
    await this.draw();
    const { question, findings = [] } = this.table.result;
    const title = String(question || this.#description());
    const image = await chartImage(this.#chosen, this.#data, title, findings.map(said));
    download("chart.png", image, "image/png");
  }

  #choose(wishes) {
    this.#wishes = wishes;
    this.#chosen = chooseChart(this.plan, wishes);
    const { kind, kinds, x, xs, y, ys, takesMany } = this.#chosen;
    const picker = (label, part, choices, value) =>
      choices.length > 1 && select(label, choices, value, (to) => this.#change({ [part]: to }));
    const kindChoices = kinds.map((each) => [each, KINDS[each]]);
    const xChoices = xs.map(({ id, name }) => [id, name]);
    const yChoices = ys.map(({ index, name }) => [index, name]);
    if (takesMany) yChoices.unshift([ALL, t("All values")]);
    fill(
      this.#controls,
      segments(t("Kind of chart"), kindChoices, kind, (to) => this.#change({ kind: to })),
      h(
        ".row.axes",
        picker(t("Labels"), "x", xChoices, x.id),
        picker(t("Values"), "y", yChoices, y),
        iconButton("image-down", t("Save as image"), () => this.#save()),
      ),
    );
  }

  #change(wish) {
    // The controls are made anew, since each choice changes what the others offer.
    const name = (control) => control.getAttribute("aria-label") ?? control.textContent;
    const focused = this.#controls.contains(document.activeElement) && name(document.activeElement);
    this.#choose({ ...this.#wishes, ...wish });
    const controls = [...this.#controls.querySelectorAll("button, select")];
    controls.find((control) => name(control) === focused)?.focus();
    this.onChoice(this.#wishes);
    this.draw();
  }
}

async function loadLibrary() {
  await import("../../../vendor/chart.js/chart.umd.min.js");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
}

// A canvas does not follow CSS. Asking the page for its charts keeps no removed one alive.
function redrawAll() {
  for (const chart of document.querySelectorAll(".chart")) chart.dispatchEvent(new Event("redraw"));
}
addEventListener("themechange", redrawAll);
addEventListener("pagelanguage", redrawAll);
