// The parts that a reply of the SQL agent and of the assistant have in common.
import { fill, h, perFrame } from "../core/dom.js";
import { renderMarkdown } from "./markdown.js";
import { warningNotice } from "./notices.js";
import { modelWarnings } from "./service-status.js";
import { stepView } from "./step.js";

export class Reply {
  text = "";
  steps = h(".steps");
  answer = h(".answer");
  warnings = h(".warnings");
  #draw = perFrame(() => fill(this.answer, renderMarkdown(this.text)));

  add({ answer = "", steps = [], warnings = [] }) {
    this.steps.append(...steps.map(stepView));
    // The banner already shows the model's standing warnings.
    const news = warnings.filter((warning) => !modelWarnings.includes(warning));
    this.warnings.append(...news.map(warningNotice));
    this.text += answer;
    if (answer) this.#draw();
  }

  finish() {
    this.#draw.now();
  }
}
