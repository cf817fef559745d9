// "Translate": the source and its translation, side by side.
import { fill, h, icon, isComposing, onCommandEnter } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { button, copyButton, iconButton } from "../ui/controls.js";
import { problemNotice } from "../ui/notices.js";
import { Run } from "../ui/run.js";
import { ACCEPTED, openDocument, saveTranslation } from "./document.js";
import { TranslationOptions } from "./options.js";

export const createTranslateView = () => new Translator().element;

class Translator {
  #options = new TranslationOptions();
  #source = h("textarea", {
    "dir": "auto",
    "aria-label": t("Source text"),
    "placeholder": t("Type or paste text, or drop a file here"),
  });
  #output = h(".output", {
    "dir": "auto",
    "tabindex": 0,
    "role": "region",
    "aria-label": t("Translation"),
    "data-placeholder": t("Translation"),
  });
  #size = h("small.size");
  #status = h(".outcome");
  #submit = button(
    "languages",
    t("Translate"),
    () => (this.#running ? this.#running.stop() : this.#translate()),
    "primary",
  );
  #clear = iconButton("x", t("Clear"), () => this.#replaceSource(""));
  #copy = copyButton(() => this.#output.textContent);
  #save = button("download", t("Save file"), () =>
    saveTranslation(this.#output.textContent, this.#finished, this.#document),
  );
  #running = null;
  #finished = null; // The request whose whole translation is shown.
  #document = null;

  constructor() {
    const options = this.#options;
    const chooser = h("input", { type: "file", accept: ACCEPTED, hidden: true });
    const open = button("file-up", t("Open file"), () => chooser.click());
    const swap = iconButton("arrow-left-right", t("Swap languages"), () => this.#swap());
    const panes = h(
      ".card.translator",
      h(".languages", options.source, swap, options.target),
      h(
        "section.pane",
        this.#source,
        h(".row", open, chooser, this.#size, this.#clear, this.#submit),
      ),
      h("section.pane.target", this.#output, h(".row", this.#copy, this.#save)),
    );
    const settings = h(".row.settings", options.format, options.formality, options.toggle);
    this.element = h(".translate", h("div", settings, options.panel, panes, this.#status));
    this.#listen(chooser, panes);
    this.#refresh();
  }

  #listen(chooser, panes) {
    chooser.addEventListener("change", async () => {
      if (chooser.files.length) await this.#open(chooser.files[0]);
      chooser.value = "";
    });
    panes.addEventListener("dragover", (event) => {
      if (event.dataTransfer.types.includes("Files")) event.preventDefault();
    });
    panes.addEventListener("drop", (event) => {
      if (!event.dataTransfer.files.length) return;
      event.preventDefault();
      this.#open(event.dataTransfer.files[0]);
    });
    this.#source.addEventListener("input", () => {
      if (!this.#source.value) this.#document = null;
      this.#refresh();
    });
    this.element.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !isComposing(event)) this.#running?.stop();
    });
    onCommandEnter(this.element, () => this.#translate());
  }

  async #open(file) {
    const opened = await openDocument(file);
    if (opened.problem) {
      fill(this.#status, problemNotice(h("p", opened.problem)));
      return this.#status.scrollIntoView({ block: "nearest" });
    }
    this.#options.format.value = opened.format;
    this.#replaceSource(opened.text, opened);
  }

  #swap() {
    this.#options.swap(this.#source.value);
    if (this.#finished) this.#replaceSource(this.#output.textContent);
  }

  #replaceSource(text, opened = null) {
    this.#running?.stop();
    this.#source.value = text;
    this.#source.setSelectionRange(0, 0);
    this.#source.focus();
    this.#document = opened;
    this.#finished = null;
    fill(this.#output);
    fill(this.#status);
    this.#refresh();
  }

  async #translate() {
    const text = this.#source.value;
    if (!text.trim()) return this.#source.focus();
    const fields = !this.#running && this.#options.read();
    if (!fields) return;
    const run = new Run("translate", { text, ...fields }, () => this.#translate());
    run.usage = { model_calls: 0, input_tokens: 0, output_tokens: 0, total_tokens: 0 };
    run.report(t("Translating…"));
    [this.#running, this.#finished] = [run, null];
    this.#output.lang = fields.language;
    fill(this.#output);
    fill(this.#status, run.element);
    this.#refresh();
    // /stream carries only the text; the events also carry each model call's tokens.
    const whole = await run.read((event) => this.#onEvent(event, run), "stream_events");
    [this.#running, this.#finished] = [null, whole ? run.input : null];
    if (!whole) run.element.scrollIntoView({ block: "nearest" });
    this.#refresh();
  }

  #onEvent({ event, data, parent_ids }, { usage }) {
    if (event === "on_chain_stream" && parent_ids.length === 0) this.#output.append(data.chunk);
    if (event !== "on_chat_model_end") return;
    usage.model_calls += 1;
    for (const name of ["input_tokens", "output_tokens", "total_tokens"]) {
      usage[name] += data.output?.usage_metadata?.[name] ?? 0;
    }
  }

  #refresh() {
    const [iconName, label] = this.#running ? ["square", t("Stop")] : ["languages", t("Translate")];
    const { length } = this.#source.value;
    fill(this.#submit, icon(iconName), h("span", label));
    fill(
      this.#size,
      this.#document && `${this.#document.name} · `,
      length > 0 && count(length, "{n} character", "{n} characters"),
    );
    this.#clear.hidden = length === 0;
    // Part of a translation must not pass for the whole of it.
    this.#copy.disabled = this.#save.disabled = !this.#finished;
  }
}
