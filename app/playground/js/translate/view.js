// "Translate": the source and its translation. What is replaced can be brought back with Undo.
import { fill, h, icon, onCommandEnter, perFrame } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { Kept } from "../core/kept.js";
import { button, iconButton } from "../ui/controls.js";
import { reporting } from "../ui/forms.js";
import { problemNotice, warningNotice } from "../ui/notices.js";
import { Run } from "../ui/run.js";
import { openDocument } from "./document.js";
import { SUFFIXES } from "./formats.js";
import { TranslationOptions } from "./options.js";
import { Passages } from "./passages.js";
import { Result } from "./result.js";
import { Source } from "./source.js";
import { saveResult, Target } from "./target.js";

const MOST_UNDONE = 10;
// How often a run's progress is kept for a reload. A file is copied each time.
const KEEP_MS = { text: 1000, file: 15_000 };

export const createTranslateView = () => new Translator().element;

class Translator {
  #source = new Source(() => this.#changed());
  #options = new TranslationOptions(() => this.#changed());
  #passages = new Passages(() => this.#changed());
  #target = new Target(reporting(() => this.#save()));
  #status = h(".outcome");
  #warnings = h(".notes");
  #bar = h("progress", { "aria-label": t("Translating…") });
  // The second click of a double click would be on Stop.
  #submit = button(null, "", (event) => event.detail < 2 && this.#startOrStop(), "primary");
  #clear = iconButton("x", t("Clear"), () => this.#replaceSource({}));
  #undo = button("rotate-ccw", t("Undo"), () => this.#bringBack(), "plain");
  #kept = new Kept("translation", () => ({
    source: this.#source.value,
    result: this.#result?.kept,
  }));
  #drawSoon = perFrame(() => this.#draw());
  #earlier = [];
  #result = null;
  #running = null;
  #shownWarnings;

  constructor() {
    const [source, options] = [this.#source, this.#options];
    const accept = SUFFIXES.map((suffix) => `.${suffix}`).join();
    const chooser = h("input", { type: "file", accept, hidden: true });
    const open = button("file-up", t("Open file"), () => chooser.click());
    const swap = iconButton("arrow-left-right", t("Swap languages"), () => this.#swap());
    const actions = h(".row", open, chooser, source.size, this.#clear, this.#submit);
    this.panes = h(
      ".card.translator",
      h(".languages", options.source, swap, options.target),
      h("section.pane", source.box, source.card, actions),
      this.#target.element,
    );
    const toggles = [options.toggle, this.#passages.toggle, this.#undo];
    const settings = h(".row.settings", source.choice, options.formality, toggles);
    const outcome = [this.#bar, this.#status, this.#warnings];
    this.element = h(
      ".translate",
      h("div", settings, options.panel, this.panes, outcome, this.#passages.element),
    );
    this.#listen(chooser);
    this.#draw();
    this.#restore();
  }

  #listen(chooser) {
    chooser.addEventListener("change", async () => {
      if (chooser.files.length) await this.#open(chooser.files);
      chooser.value = "";
    });
    this.element.addEventListener("dragover", (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    });
    this.element.addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#open(event.dataTransfer.files);
    });
    onCommandEnter(this.element, () => this.#translate());
  }

  async #restore() {
    const kept = await this.#kept.load();
    if (!kept || !this.#source.isEmpty) return;
    this.#source.value = kept.source;
    this.#show(kept.result ? Result.restored(kept.result) : null);
    this.#draw();
  }

  async #open(files) {
    const several = { problem: t("Open one file at a time. askserve translate takes a folder.") };
    const source = files.length > 1 ? several : await openDocument(files[0]);
    if (!source.problem) return this.#replaceSource(source);
    const notice = problemNotice(h("p", source.problem));
    // A run goes on, and its progress stays in view.
    fill(this.#status, notice, this.#running?.element);
    notice.scrollIntoView({ block: "nearest" });
  }

  #swap() {
    const [result, text] = [this.#result, this.#source.box.value];
    if (result?.isWhole && !result.source.file && this.#isCurrent) {
      this.#replaceSource({ text: result.output.text, choice: this.#source.choice.value });
    }
    this.#options.swap(text);
    this.#changed();
  }

  #replaceSource(source) {
    this.#setAside(this.#state);
    this.#enter({ source, result: null });
  }

  /** What it replaces goes to the far end of the line, so that Undo loses nothing either. */
  #bringBack() {
    const [left, state] = [this.#state, this.#earlier.pop()];
    if (left.result || !this.#source.isEmpty) this.#earlier.unshift(left);
    this.#options.choices = state.choices;
    this.#enter(state);
  }

  get #state() {
    return { source: this.#source.value, result: this.#result, choices: this.#options.choices };
  }

  #setAside(state) {
    const { result, source } = state;
    if (result || source.file || source.text.trim()) {
      this.#earlier = [...this.#earlier, state].slice(-MOST_UNDONE);
    }
  }

  #enter({ source, result }) {
    this.#running?.stop();
    this.#running = null;
    this.#source.value = source;
    this.#show(result);
    fill(this.#status);
    this.#changed();
    this.#source.focus();
  }

  #show(result) {
    this.#result = result;
    this.#passages.arrange(result);
  }

  #startOrStop() {
    if (this.#running) this.#running.stop();
    else this.#translate();
  }

  async #translate() {
    if (this.#running) return;
    if (this.#source.isEmpty) return this.#source.focus();
    const run = (this.#running = new Run("translate-file", null, () => this.#translate()));
    run.report(t("Translating…"));
    this.#bar.removeAttribute("value");
    fill(this.#status, run.element);
    const performing = run.perform((signal) => this.#perform(run, signal));
    this.#draw();
    const isDone = await performing;
    if (this.#running !== run) return;
    this.#running = null;
    const result = this.#result;
    this.#show(result);
    this.#changed();
    if (isDone) return;
    run.element.scrollIntoView({ block: "nearest" });
    // The stream has given the text only as far as the first passage that is not done.
    if (result?.done && !result.output.isBuilt && !result.source.file && navigator.onLine) {
      await result.revise().catch(() => {});
      this.#changed();
    }
  }

  /** The result that is shown stays until the new one has something to show. */
  async #perform(run, signal) {
    const [old, source, settings] = [this.#result, this.#source.value, this.#settings];
    const fields = { ...this.#source.fields, ...(await this.#options.read(signal)) };
    await this.#passages.settle();
    const result = new Result(source, fields, settings);
    if (!source.file) run.input = { text: source.text, ...fields };
    let keptAt = 0;
    try {
      await result.translate(carriedFrom(old, result), signal, (chunk) => {
        run.usage = chunk.usage;
        const hasBegun = chunk.draft || chunk.translations?.length || chunk.usage;
        if (hasBegun && this.#result !== result && !signal.aborted) this.#show(result);
        for (const progress of chunk.progress ?? []) {
          run.report(t("{done} of {total} passages", progress));
          Object.assign(this.#bar, { max: progress.total || 1, value: progress.done });
        }
        this.#drawSoon();
        if (
          chunk.translations?.length &&
          Date.now() > keptAt + KEEP_MS[source.file ? "file" : "text"]
        ) {
          keptAt = Date.now();
          this.#kept.save();
        }
      });
    } finally {
      if (old && this.#result === result && !result.done && !result.isWhole) this.#show(old);
      else if (old && this.#result !== old && !goesOn(old, result)) {
        this.#setAside({ source: old.source, result: old, choices: old.settings.choices });
      }
    }
  }

  async #save() {
    const result = this.#result;
    if (!(await this.#passages.settle())) return;
    if (!result.output.isBuilt) await result.revise();
    saveResult(result, result.isOf(this.#source.value));
    this.#changed();
  }

  get #settings() {
    const { choices, glossary } = this.#options;
    return { choices, format: this.#source.fields.format, glossary: glossary.box.value.trim() };
  }

  get #isCurrent() {
    const result = this.#result;
    return result?.isOf(this.#source.value) && isSame(result.settings, this.#settings);
  }

  #changed() {
    this.#draw();
    this.#kept.save();
  }

  #draw() {
    const [result, isRunning, isCurrent] = [this.#result, Boolean(this.#running), this.#isCurrent];
    const isUnfinished = isCurrent && result.done > 0 && !result.isWhole;
    const label = isRunning ? t("Stop") : isUnfinished ? t("Continue") : t("Translate");
    // A button that is redrawn between press and release gets no click.
    if (this.#submit.textContent !== String(label)) {
      fill(this.#submit, icon(isRunning ? "square" : "languages"), h("span", label));
    }
    if (this.#shownWarnings !== result?.warnings) {
      this.#shownWarnings = result?.warnings;
      fill(this.#warnings, result?.warnings.map(warningNotice));
    }
    this.#source.draw();
    this.#target.draw(result, { isRunning, isCurrent });
    this.#passages.draw(isRunning);
    this.#clear.hidden = !result && !this.#source.value.file && !this.#source.box.value;
    this.#undo.hidden = !this.#earlier.length;
    this.#bar.hidden = !isRunning;
    this.panes.classList.toggle("of-file", this.#source.box.hidden);
  }
}

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

const goesOn = (old, next) =>
  !old.isWhole && old.isOf(next.source) && isSame(old.fields, next.fields);

/** Asking for a whole translation once more is asking anew, but for what a person has reviewed. */
function carriedFrom(old, next) {
  if (!old || !isSame(old.fields, next.fields)) return [];
  const isAnew = old.isWhole && old.isOf(next.source);
  return [...old.passages.values()].filter(
    ({ translation, status }) => translation && (!isAnew || status === "edited"),
  );
}
