// A file that can be read in two ways: the question, the cells that raise it, and the choices.
import { access } from "../core/api.js";
import { fill, h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { changeUpload, choicesIn, isUpload } from "../core/uploads.js";
import { codeBlock } from "./code.js";
import { button, copyButton, spinner } from "./controls.js";

const TITLE = t("The file can be read in more than one way");

export const doubtsPanel = (attributes, ...content) =>
  h(".notice.doubts", attributes, icon("circle-exclamation-point"), h("div", content));

/** `onChoice` is given the choice's `reading`. */
export function doubtView(doubt, onChoice, table) {
  const offer = ({ label, reading }) => button(null, said(label), () => onChoice(reading), "plain");
  return question(doubt, table, h(".row", doubt.choices.map(offer)));
}

/** In place of a result. Once an upload's doubts are settled, `retry` is called. */
export function doubtsNotice(doubts, retry, explain) {
  const { database } = doubts[0];
  const open = h(".open");
  const status = h(".slot", { role: "status" });
  const element = doubtsPanel({ role: "alert", tabindex: -1 }, h("strong", TITLE), open, status);
  let isSending = false;

  const draw = () =>
    fill(
      open,
      doubts.map((each) => doubtView(each, (reading) => choose(each, reading), each.table)),
    );
  async function choose(doubt, reading) {
    if (isSending) return;
    isSending = true;
    element.focus({ preventScroll: true });
    open.inert = true;
    fill(status, spinner(t("Reading the file again…")));
    try {
      const { tables } = await changeUpload(database, { reading });
      const isAsked = ({ table, question }) =>
        doubts.some((each) => each !== doubt && each.table === table && each.question === question);
      doubts = tables.flatMap((table) => table.doubts).filter(isAsked);
      draw();
      fill(status, !doubts.length && settled(retry));
      // Whoever has gone to another conversation meanwhile does not want it asked there.
      if (!doubts.length && element.offsetParent) status.querySelector("button")?.click();
    } catch (error) {
      fill(status, explain(error));
    } finally {
      isSending = open.inert = false;
    }
  }

  if (isUpload(database)) {
    draw();
  } else {
    const whose = t("Only whoever runs this service can settle it. Send them this question.");
    fill(open, h("p", whose), doubts.map(forOperator));
    fill(status, retry && h(".row", retryButton(retry)));
  }
  return element;
}

const retryButton = (retry) => button("rotate-ccw", t("Try again"), retry, "plain.retry");

const settled = (retry) => [h("p", t("Your choice is saved.")), retry && h(".row", retryButton(retry))];

function question({ question, cells }, table, choices) {
  const cell = ({ text, address }) =>
    h("li", address && h("small", address), h("span", { translate: "no" }, text || t("(empty)")));
  return h(
    ".doubt",
    { role: "group", "aria-label": said(question) },
    h("p", table && h("span.tag", table), said(question)),
    cells.length > 0 && h("ul.cells", cells.map(cell)),
    choices,
  );
}

function forOperator(doubt) {
  const choice = ({ label, reading }) => {
    const lines = asToml(doubt.database, reading);
    return h(
      "details",
      h("summary", icon("chevron-right"), said(label)),
      h("small", t("For askserve.toml:")),
      codeBlock(lines, ""),
      h(".row", copyButton(() => lines)),
    );
  };
  return question(doubt, doubt.table, doubt.choices.map(choice));
}

function asToml(database, reading) {
  // JSON's strings are TOML's, but for DEL.
  const literal = (value) => JSON.stringify(value).replaceAll("\x7f", "\\u007f");
  const key = (name) => (/^[\w-]+$/.test(name) ? name : literal(name));
  const lines = choicesIn(reading).map(([keys, value]) => `${keys.map(key).join(".")} = ${literal(value)}`);
  // One that is given by --database has no table of its own there.
  const isUnnamed = database === "default" && database === access.me.databases[0];
  return [isUnnamed ? "[reading]" : `[databases.${key(database)}.reading]`, ...lines].join("\n");
}
