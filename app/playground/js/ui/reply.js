// The parts that a reply of the SQL agent and of the assistant have in common.
import { fill, h, perFrame } from "../core/dom.js";
import { noticeOf } from "../core/notices.js";
import { renderMarkdown } from "./markdown.js";
import { warningNotice } from "./notices.js";
import { modelWarnings } from "./service-status.js";
import { Steps } from "./step.js";

/** The banner already shows the model's standing warnings, and a held call has its step. */
export const ownWarnings = (warnings) =>
  warnings.filter(
    (warning) => !modelWarnings.includes(warning) && noticeOf(warning)?.code !== "assistant.held",
  );

export class Reply {
  text = "";
  warned = [];
  answer = h(".answer");
  warnings = h(".warnings");
  #draw = perFrame(() => fill(this.answer, renderMarkdown(this.text)));

  /** See `Steps` for `showResult` and `offerApproval`. */
  constructor(showResult, offerApproval) {
    this.steps = new Steps(showResult, offerApproval);
  }

  add({ answer = "", steps = [], warnings = [] }) {
    this.steps.add(steps);
    const news = ownWarnings(warnings);
    this.warned.push(...news);
    this.warnings.append(...news.map((warning) => warningNotice(warning)));
    this.text += answer;
    if (answer) this.#draw();
  }

  finish() {
    this.steps.finish();
    this.#draw.now();
  }
}
