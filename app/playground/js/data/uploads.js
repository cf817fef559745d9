// The caller's own files: choosing or dropping them, sending them, and deleting them.
import { access, get, postForm, remove } from "../core/api.js";
import { fill, h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { button, openDialog, spinner } from "../ui/controls.js";
import { confirmRemoval } from "../ui/forms.js";
import { errorNotice, problemNotice } from "../ui/notices.js";
import { readingView } from "./reading.js";

const MEGABYTE = 2 ** 20;

export const isUpload = (database) => /^upload-[0-9a-f]{24}$/.test(database);
export const titleOf = (upload) => upload.files.map(({ name }) => name).join(", ");

export class Uploads {
  /** The newest first. */
  listed = [];
  #limits = null;
  #input = h("input", { type: "file", multiple: true, hidden: true });
  #hint = h("small");
  #chosen = null;
  #ofChosen = [
    button("eye", t("How it was read"), () => this.#look(this.#chosen)),
    button("trash", t("Delete"), () => this.#confirmDeletion(this.#chosen)),
  ];

  /** `onAdd` and `onRemove` are given the upload's id, and `onAsk` follows a look at it. */
  constructor({ onAdd, onRemove, onAsk }) {
    Object.assign(this, { onAdd, onRemove, onAsk, areAllowed: access.me.uploads });
    this.#input.addEventListener("change", () => {
      this.#send([...this.#input.files]);
      this.#input.value = "";
    });
    if (!this.areAllowed) return;
    const chooser = (kind) => button("file-up", t("Upload a file"), () => this.#input.click(), kind);
    this.invitation = h(".invitation", chooser("plain"), this.#hint);
    this.tools = h(".upload-tools", chooser("quiet"), this.#ofChosen, this.#input);
  }

  /** If the store is down, the other databases can still be asked. */
  async load() {
    if (!this.areAllowed) return;
    const reply = await get("uploads").catch(() => null);
    if (!reply) return;
    this.listed = reply.uploads;
    this.#limits = reply.limits;
    this.#input.accept = reply.limits.suffixes.join(",");
    fill(this.#hint, t("Or drop CSV, Excel, ODS or Parquet files here, up to {size} MB.", this.#size));
  }

  /** Offers what can be done with that database, if it is an upload. */
  choose(database) {
    this.#chosen = this.listed.find(({ id }) => id === database);
    for (const each of this.#ofChosen) each.hidden = !this.#chosen;
  }

  /** A file that is dropped is never left to the browser, which would leave the page for it. */
  acceptDrops(target) {
    const cover = h(".drop-cover", { hidden: true }, icon("file-up"), t("Drop to ask this file"));
    const onDrag = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      const isOver = event.type === "dragover" || target.contains(event.relatedTarget);
      cover.hidden = !(isOver && this.areAllowed);
      if (event.type === "drop") this.#send([...event.dataTransfer.files]);
    };
    for (const type of ["dragover", "dragleave", "drop"]) target.addEventListener(type, onDrag);
    target.append(cover);
  }

  get #size() {
    return { size: Math.round((10 * this.#limits.bytes) / MEGABYTE) / 10 };
  }

  async #send(files) {
    if (!files.length) return;
    const name = titleOf({ files });
    const refusal = this.#refusalOf(files);
    if (refusal) {
      openDialog(name, problemNotice(h("p", refusal))).classList.add("narrow");
      return;
    }
    const form = new FormData();
    for (const file of files) form.append("file", file);
    const upload = await this.#showReading(name, (signal) => postForm("uploads", form, signal));
    if (!upload) return;
    this.listed.unshift(upload);
    this.onAdd(upload.id);
  }

  /** The service would say the same, but only after a long wait. */
  #refusalOf(files) {
    if (!this.areAllowed) return t("You may not upload files. Ask whoever runs this service.");
    if (!this.#limits) return null;
    const { suffixes, bytes } = this.#limits;
    const odd = files.find(({ name }) => !suffixes.some((end) => name.toLowerCase().endsWith(end)));
    if (odd) {
      const values = { name: odd.name, kinds: suffixes.join(" ") };
      return t("{name} cannot be asked. Choose files that end in one of: {kinds}", values);
    }
    if (files.reduce((sum, { size }) => sum + size, 0) > bytes)
      return t("The limit is {size} MB. Split the file, or save it as Parquet.", this.#size);
    return null;
  }

  #look(upload) {
    this.#showReading(titleOf(upload), () => get(`uploads/${upload.id}`));
  }

  /** Closing the dialog cancels the work. */
  async #showReading(title, read) {
    const body = h(".reading", { role: "status" }, spinner(t("Reading the file…")));
    const dialog = openDialog(title, body);
    const stop = new AbortController();
    dialog.addEventListener("close", () => stop.abort());
    try {
      const upload = await read(stop.signal);
      const ask = () => {
        dialog.close();
        this.onAsk();
      };
      const erase = () => this.#confirmDeletion(upload, () => dialog.close());
      const primary = button(null, t("Ask about it"), ask, "primary");
      dialog.classList.add("wide");
      body.replaceWith(
        readingView(upload),
        h("footer", button("trash", t("Delete"), erase, "plain"), primary),
      );
      primary.focus();
      return upload;
    } catch (error) {
      // The usual advice on size is about texts.
      if (error.status === 413) error.code = "unreadable_file";
      body.replaceWith(errorNotice(error));
      return null;
    }
  }

  #confirmDeletion(upload, onDone) {
    confirmRemoval({
      title: t("Delete {name}?", { name: titleOf(upload) }),
      text: t("It can no longer be asked. Results in your conversations stay until you delete those."),
      action: t("Delete"),
      submit: () => remove(`uploads/${upload.id}`),
      onDone: () => {
        onDone?.();
        this.listed = this.listed.filter(({ id }) => id !== upload.id);
        this.onRemove(upload.id);
      },
    });
  }
}
