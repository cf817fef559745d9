// "How it was read": one upload in a dialog, where it can be corrected, added to and renamed.
import { fill, h, set } from "../../core/dom.js";
import { t } from "../../core/i18n.js";
import { addToUpload, changeUpload } from "../../core/uploads.js";
import { button, openDialog, spinner } from "../../ui/controls.js";
import { askForTitle } from "../../ui/forms.js";
import { errorNotice, problemNotice } from "../../ui/notices.js";
import { readingView } from "./view.js";

const UNCHANGED = [t("That did not work"), t("The upload is as it was.")];
const ADVICE = { unreadable_file: UNCHANGED, too_large: UNCHANGED, invalid_input: UNCHANGED };

export class ReadingDialog {
  #body = h(".reading", { tabindex: 0, role: "group", "aria-label": t("How it was read") });
  #status = h(".slot", { role: "status" }, spinner(t("Reading the file…")));
  #input = h("input", { type: "file", multiple: true, hidden: true });
  #upload = null;
  #isChanging = false;

  /** `refusalOf(files)` tells why they cannot be sent. `onDelete` is given the upload, and a callback. */
  constructor(title, { accept, refusalOf, onAsk, onDelete }) {
    Object.assign(this, { refusalOf, onAsk, onDelete });
    this.element = openDialog(title, this.#status);
    this.#input.accept = accept;
    this.#input.addEventListener("change", () => {
      this.#add([...this.#input.files]);
      this.#input.value = "";
    });
    this.element.addEventListener("dragover", (event) => event.preventDefault());
    this.element.addEventListener("drop", (event) => {
      event.preventDefault();
      if (this.#upload) this.#add([...event.dataTransfer.files]);
    });
  }

  /** Resolves to what `read(signal)` gives, or to null. Closing the dialog cancels it. */
  async open(read) {
    const stop = new AbortController();
    this.element.addEventListener("close", () => stop.abort());
    try {
      this.#draw(await read(stop.signal));
    } catch (error) {
      // The usual advice on size is about texts.
      if (error.status === 413) error.code = "unreadable_file";
      fill(this.#status, errorNotice(error));
      return null;
    }
    const close = () => this.element.close();
    const ask = () => {
      close();
      this.onAsk();
    };
    const primary = button(null, t("Ask about it"), ask, "primary");
    const footer = h(
      "footer.of-reading",
      button("plus", t("Add a file"), () => this.#input.click(), "quiet.compact"),
      button("pencil", t("Rename"), () => this.#rename(), "quiet.compact"),
      button("trash", t("Delete"), () => this.onDelete(this.#upload, close), "quiet.compact"),
      h("span.spacer", this.#input),
      primary,
    );
    this.element.classList.add("wide");
    fill(this.#status).before(this.#body);
    this.#status.after(footer);
    primary.focus();
    return this.#upload;
  }

  /** The reader's place is kept: what is unfolded, how far it is scrolled, and the table in focus. */
  #draw(upload, focused) {
    const body = this.#body;
    const keyOf = (part) => `${part.closest("section").dataset.source} ${part.className}`;
    const unfolded = new Set([...body.querySelectorAll("details[open]")].map(keyOf));
    const { scrollTop } = body;
    this.#upload = upload;
    fill(this.element.querySelector("h2"), upload.name);
    set(this.element, "aria-label", upload.name);
    fill(body, readingView(upload, (reading) => this.#change(() => changeUpload(upload.id, { reading }))));
    for (const part of body.querySelectorAll("details")) part.open ||= unfolded.has(keyOf(part));
    body.scrollTop = scrollTop;
    if (!focused || focused.isConnected) return;
    const source = focused.closest("section")?.dataset.source;
    (this.#sectionOf(source) ?? body).focus({ preventScroll: true });
  }

  #sectionOf(source) {
    return [...this.#body.querySelectorAll("section")].find((each) => each.dataset.source === source);
  }

  /** Resolves to whether it was made. */
  async #change(send) {
    if (this.#isChanging) return false;
    this.#isChanging = true;
    this.#body.ariaBusy = "true";
    fill(this.#status, spinner(t("Reading the file again…")));
    try {
      this.#draw(await send(), document.activeElement);
      fill(this.#status, h("small", t("Saved. Ask again to see what it changes.")));
      return true;
    } catch (error) {
      fill(this.#status, errorNotice(error, null, ADVICE));
      return false;
    } finally {
      this.#isChanging = false;
      this.#body.ariaBusy = null;
    }
  }

  async #add(files) {
    if (!files.length) return;
    const { id, files: held } = this.#upload;
    const refusal = this.refusalOf(files, held);
    if (refusal) return fill(this.#status, problemNotice(h("p", refusal)));
    if (!(await this.#change(() => addToUpload(id, files)))) return;
    const added = this.#upload.tables.find(({ file }) => !held.some(({ name }) => name === file));
    this.#sectionOf(added?.source)?.focus();
  }

  #rename() {
    const { id, name } = this.#upload;
    askForTitle(name, async (name) => this.#draw(await changeUpload(id, { name })));
  }
}
