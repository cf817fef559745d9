// Tool calls, each folded to a line until it is opened.
import { h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { ResultTable } from "../results/table.js";
import { codeBlock } from "./code.js";

const SOURCE_ARGUMENTS = new Map(Object.entries({ sql: "sql", code: "python" }));

export const hasFailed = (step) => "error" in step && !step.held;
const isOver = (step) => "result" in step || "error" in step;

export class Steps {
  element = h(".steps");
  all = [];
  #added = 0;

  /**
   * `showResult(step, number)` may give a view of a result, which is then open from the start.
   * `offerApproval(step)` gives the button of a call that is held.
   */
  constructor(showResult = () => null, offerApproval = () => null) {
    Object.assign(this, { showResult, offerApproval });
  }

  get running() {
    return [...new Set(this.all.filter((step) => !isOver(step)).map((step) => step.tool))];
  }

  /** The finished steps, which come in order. */
  add(steps) {
    for (const step of steps) this.show(this.#added++, step);
  }

  /** One that has begun, or has ended before its turn. */
  show(number, step, isStopped = false) {
    if (this.all[number] && isOver(this.all[number])) return;
    this.all[number] = step;
    while (this.element.childElementCount <= number) this.element.append(h(".slot"));
    const before = this.element.children[number];
    const hadFocus = before.contains(document.activeElement);
    const body = step.held ? heldView(step, this.offerApproval(step)) : this.showResult(step, number);
    const view = stepView(step, isStopped, body);
    view.open ||= Boolean(before.open);
    before.replaceWith(view);
    if (hadFocus) view.firstChild.focus();
  }

  /** Unfolds a step, and gives its element. */
  open(number) {
    const view = this.element.children[number];
    if (view) view.open = true;
    return view;
  }

  finish() {
    this.all.forEach((step, number) => this.show(number, step, true));
  }
}

function stepView(step, isStopped, result) {
  const failed = hasFailed(step);
  const gist = Object.values(step.arguments).map(asText).join(", ").slice(0, 200);
  const outcome = () => {
    if (step.held) return h("small", t("Not sent"));
    if (failed) return h("span.outcome", t("Failed"));
    if (isOver(step)) return icon("check");
    return isStopped ? h("small", t("Stopped")) : [h("small", t("Running…")), h("span.spinner")];
  };
  const summary = h(
    "summary",
    icon("chevron-right"),
    h("code", step.tool),
    h("span.gist", { title: gist }, gist),
    step.approved && h("small", t("Approved")),
    outcome(),
  );
  const element = h(
    failed ? "details.step.failed" : "details.step",
    { open: Boolean(result) },
    summary,
    result,
  );
  element.classList.toggle("of-query", Boolean(result) && !step.held);
  if (!result) element.addEventListener("toggle", () => summary.after(details(step)), { once: true });
  return element;
}

// The person approves what is shown here, so none of it is cut or scrolled out of sight.
function heldView(step, approval) {
  const fields = Object.entries(step.arguments).map(([name, value]) => [
    h("dt", name),
    h("dd", { translate: "no" }, asText(value)),
  ]);
  return h(
    ".step-body.held",
    h("h3", t("This would be sent to {tool}", step)),
    h("dl", fields),
    h("p", said(step.error)),
    h(".row", approval),
  );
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
