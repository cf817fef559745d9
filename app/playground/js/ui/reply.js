// What is said before a result: its doubts, the answer, its assumptions and the other warnings.
import { fill, h, icon, perFrame } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { noticeOf, quotes, said, withChinese } from "../core/notices.js";
import { Claims } from "./claims.js";
import { renderMarkdown } from "./markdown.js";
import { warningNotices } from "./notices.js";
import { isInBanner } from "./service-status.js";

/** The banner already shows the model's standing warnings, and a held call has its step. */
export const ownWarnings = (warnings) =>
  warnings.filter((warning) => !isInBanner(warning) && noticeOf(warning)?.code !== "assistant.held");

/** A model puts the names of columns between backticks. */
const withCode = (text) =>
  noticeOf(text) ? said(text) : text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

export class Reply {
  text = "";
  findings = [];
  assumptions = [];
  warnings = [];
  /** Is given the findings that the answer does not tell of, which otherwise stand above it. */
  showUnsaid = (findings) => fill(this.#doubts, warningNotices(findings));
  #isStale = false;
  #claims;
  #doubts = h(".warnings");
  #answer = h("div");
  #sign = icon("triangle-exclamation-point");
  #frame = h(".answer-place", this.#answer);
  #assumed = h(".assumptions");
  #warned = h(".warnings");
  #drawSoon = perFrame(() => this.#drawAnswer());

  /** See `Claims` for `locate`. */
  constructor(locate = () => null) {
    this.#claims = new Claims(locate);
    const parts = [this.#doubts, this.#frame, this.#claims.element, this.#assumed, this.#warned];
    this.element = h(".prose", parts);
  }

  /** Takes a chunk, a whole reply or a query run. */
  add({ answer = "", claims = [], findings = [], assumptions = [], warnings = [] }) {
    this.text += answer;
    this.#claims.all.push(...claims);
    this.findings = [...new Set([...this.findings, ...findings])];
    this.assumptions = [...new Set([...this.assumptions, ...assumptions])];
    this.warnings = [...new Set([...this.warnings, ...ownWarnings(warnings)])];
    if (findings.length + assumptions.length + warnings.length) this.#drawNotes();
    if (answer || claims.length || findings.length) this.#drawSoon();
    // The answer quotes a finding in the question's language, which may not be the page's.
    if (this.findings.length && answer) withChinese(answer)?.then(this.#drawSoon);
    return this;
  }

  /** The answer as a follow-up is told of it. Assumptions that code states are plain from the SQL. */
  get recap() {
    const own = this.assumptions.filter((assumption) => !noticeOf(assumption));
    return `${this.text}\n\n${own.map((each) => `Assumption: ${each}`).join("\n")}`.trim();
  }

  /** Keeps a place for an answer that comes after its rows, so that they stay where they are. */
  awaitAnswer() {
    this.#frame.classList.add("reserved");
  }

  finish() {
    if (!this.text) this.#frame.classList.remove("reserved");
    this.#drawSoon.now();
    return this;
  }

  /** The numbers of a stale answer lead nowhere: their rows are gone. */
  set isStale(isStale) {
    if (isStale === this.#isStale) return;
    this.#isStale = isStale;
    this.#claims.hide();
    this.#answer.classList.toggle("stale", isStale);
    this.#drawSoon.now();
  }

  /** Takes the mark off a table that is about to be replaced. */
  hideSource() {
    this.#claims.hide();
  }

  #drawAnswer() {
    const unsaid = this.findings.filter((finding) => !quotes(this.text, finding));
    const isDoubt = unsaid.length < this.findings.length;
    fill(this.#doubts);
    this.showUnsaid(unsaid);
    this.#frame.classList.toggle("doubt", isDoubt);
    this.#frame.role = isDoubt ? "note" : null;
    if (isDoubt) this.#frame.prepend(this.#sign);
    else this.#sign.remove();

    const claims = this.#claims;
    const focused = this.#answer.contains(document.activeElement) && document.activeElement;
    const wrap = (index, text) => claims.control(index, text);
    fill(this.#answer, renderMarkdown(this.text, this.#isStale ? [] : claims.all, wrap));
    this.#answer.classList.toggle("answer", Boolean(this.text));
    if (focused) focused.focus({ preventScroll: true });
  }

  #drawNotes() {
    const items = this.assumptions.map((assumption) => h("li", withCode(assumption)));
    fill(this.#assumed, items.length > 0 && [h("strong", t("Assumptions")), h("ul", items)]);
    const others = this.warnings.filter((warning) => !this.findings.includes(warning));
    fill(this.#warned, warningNotices(others));
  }
}

/** The findings, assumptions and warnings of a result that has no answer. */
export const remarksOn = (run) => new Reply().add(run).finish().element;
