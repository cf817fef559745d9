// A query's result: how many rows, their chart, the table and the download.
import { h } from "../core/dom.js";
import { count, Phrase, t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { button } from "../ui/controls.js";
import { planChart } from "./chart/plan.js";
import { ResultChart } from "./chart/view.js";
import { downloads } from "./downloads.js";
import { ResultTable } from "./table.js";

const MAX_COLUMNS_BESIDE_CHART = 4;

/**
 * `result` has `columns`, `rows` and `truncated`, and the `question`, `sql` and `database` that
 * gave them, and any `findings`. `onChoices` is told each change that the reader makes to the
 * chart, as a small JSON object, which comes back as `choices` when the result is shown again,
 * perhaps with other columns. `onTable` is given the ResultTable.
 */
export function resultView(result, { choices, onChoices = () => {}, onTable } = {}) {
  const { columns, rows, truncated, findings = [] } = result;
  const table = new ResultTable(result, () => chart?.draw());
  onTable?.(table);
  const plan = planChart(table.result, table.columns);
  const names = columns
    .map((column) => column.name)
    .join("\n")
    .slice(0, 1000);
  const chosen = choices?.names === names ? { ...choices } : { names };
  const choose = (change) => onChoices({ ...Object.assign(chosen, change) });
  const chart = plan && new ResultChart(plan, table, chosen.plan, (plan) => choose({ plan }));
  const saving = downloads(result, table);
  return h(
    "section.result",
    h(
      ".bar",
      h("strong", count(rows.length, "{n} row", "{n} rows")),
      findings.length > 0 && doubtTag(findings),
      truncated && h("span.cut", t("Cut at the service's limit: the full result is larger")),
      h("span.spacer"),
      table.hasRounded && exactToggle(table),
      chart && chartToggle(chart, chosen.shown ?? plan.kind !== "none", choose),
      saving.buttons,
    ),
    saving.status,
    h(
      columns.length > MAX_COLUMNS_BESIDE_CHART ? ".panes" : ".panes.beside",
      chart?.element,
      table.element,
    ),
  );
}

function doubtTag(findings) {
  const title = new Phrase(() => findings.map(said).join("\n"));
  return h("span.tag.caution", { title }, t("In doubt"));
}

function exactToggle(table) {
  const toggle = button(null, t("Exact values"), () => {
    const isExact = toggle.getAttribute("aria-pressed") === "false";
    toggle.setAttribute("aria-pressed", isExact);
    table.showExact(isExact);
  });
  toggle.setAttribute("aria-pressed", false);
  return toggle;
}

function chartToggle(chart, shownAtFirst, choose) {
  const show = (shown) => {
    chart.element.hidden = !shown;
    toggle.setAttribute("aria-pressed", shown);
    chart.draw();
  };
  const toggle = button("chart-column", t("Chart"), () => {
    show(chart.element.hidden);
    choose({ shown: !chart.element.hidden });
  });
  show(shownAtFirst);
  return toggle;
}
