// One tool call, folded to a line until it is opened.
import { h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { ResultTable } from "../results/table.js";
import { codeBlock } from "./code.js";

const SOURCE_ARGUMENTS = new Map(Object.entries({ sql: "sql", code: "python" }));

export function stepView(step) {
  const failed = "error" in step;
  const gist = Object.values(step.arguments).map(asText).join(", ").slice(0, 200);
  const summary = h(
    "summary",
    icon("chevron-right"),
    h("code", step.tool),
    h("span.gist", gist),
    failed ? h("span.outcome", t("Failed")) : "result" in step && icon("check"),
  );
  const element = h(failed ? "details.step.failed" : "details.step", summary);
  element.addEventListener("toggle", () => element.append(details(step)), { once: true });
  return element;
}

function details(step) {
  return h(
    ".step-body",
    h("h3", t("Arguments")),
    valueView(step.arguments),
    "result" in step && [h("h3", t("Result")), valueView(step.result)],
    "error" in step && [h("h3", t("Error")), h("p.detail", said(step.error))],
  );
}

// An object is laid out a field a line, so that code keeps its line breaks and rows are a table.
function valueView(value) {
  if (value?.constructor !== Object || !Object.keys(value).length) {
    return codeBlock(asText(value), typeof value === "string" ? "" : "json");
  }
  const { columns, rows, ...rest } = value;
  const isTable = Array.isArray(rows) && Array.isArray(columns) && columns[0]?.type;
  const fields = Object.entries(isTable ? rest : value).map(([name, item]) => [
    h("dt", name),
    h(
      "dd",
      codeBlock(asText(item), typeof item === "string" ? SOURCE_ARGUMENTS.get(name) : "json"),
    ),
  ]);
  return [fields.length > 0 && h("dl", fields), isTable && new ResultTable(value).element];
}

const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
