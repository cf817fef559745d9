// A query's result: how many rows, the table, its chart and the download.
import { h } from "../core/dom.js";
import { download } from "../core/files.js";
import { count, t } from "../core/i18n.js";
import { button } from "../ui/controls.js";
import { planChart } from "./chart-plan.js";
import { ResultChart } from "./chart.js";
import { toCsv } from "./csv.js";
import { ResultTable } from "./table.js";

const MAX_COLUMNS_BESIDE_CHART = 4;

export function resultView(result) {
  const { columns, rows, truncated } = result;
  const table = new ResultTable(result, () => chart?.draw());
  const plan = planChart(table.result);
  const chart = plan && new ResultChart(plan, table);
  const save = () => download("result.csv", toCsv(columns, table.rows), "text/csv");
  return h(
    "section.result",
    h(
      ".bar",
      h("strong", count(rows.length, "{n} row", "{n} rows")),
      truncated && h("span.cut", t("Cut at the service's limit: the full result is larger")),
      h("span.spacer"),
      chart && chartToggle(chart, plan.kind !== "none"),
      button("download", t("Download CSV"), save),
    ),
    h(
      columns.length > MAX_COLUMNS_BESIDE_CHART ? ".panes" : ".panes.beside",
      table.element,
      chart?.element,
    ),
  );
}

function chartToggle(chart, shownAtFirst) {
  const show = (shown) => {
    chart.element.hidden = !shown;
    toggle.setAttribute("aria-pressed", shown);
    chart.draw();
  };
  const toggle = button("chart-column", t("Chart"), () => show(chart.element.hidden));
  show(shownAtFirst);
  return toggle;
}
