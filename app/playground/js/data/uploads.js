// The caller's own files: choosing or dropping them, sending them, and deleting them.
import { access, get, remove } from "../core/api.js";
import { fill, h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { sendFiles } from "../core/uploads.js";
import { button, openDialog } from "../ui/controls.js";
import { confirmRemoval } from "../ui/forms.js";
import { problemNotice } from "../ui/notices.js";
import { ReadingDialog } from "./reading/dialog.js";

const MEGABYTE = 2 ** 20;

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

  /** `onAsk` follows a look at an upload, and the others are given its id. */
  constructor({ onAdd, onChange, onRemove, onAsk }) {
    Object.assign(this, { onAdd, onRemove, onAsk, areAllowed: access.me.uploads });
    this.#input.addEventListener("change", () => {
      this.#send([...this.#input.files]);
      this.#input.value = "";
    });
    addEventListener("uploadchange", ({ detail: upload }) => {
      this.listed = this.listed.map((each) => (each.id === upload.id ? upload : each));
      onChange(upload.id);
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
    const name = files.map((file) => file.name).join(", ");
    const refusal = this.#refusalOf(files);
    if (refusal) {
      openDialog(name, problemNotice(h("p", refusal))).classList.add("narrow");
      return;
    }
    const upload = await this.#showReading(name, (signal) => sendFiles("uploads", files, signal));
    if (!upload) return;
    this.listed.unshift(upload);
    this.onAdd(upload.id);
  }

  /** The service would say the same, but only after a long wait. */
  #refusalOf(files, held = []) {
    if (!this.areAllowed) return t("You may not upload files. Ask whoever runs this service.");
    if (!this.#limits) return null;
    const { suffixes, bytes } = this.#limits;
    const odd = files.find(({ name }) => !suffixes.some((end) => name.toLowerCase().endsWith(end)));
    if (odd) {
      const values = { name: odd.name, kinds: suffixes.join(" ") };
      return t("{name} cannot be asked. Choose files that end in one of: {kinds}", values);
    }
    const sizes = [...files.map((file) => file.size), ...held.map((file) => file.bytes)];
    if (sizes.reduce((sum, size) => sum + size) > bytes)
      return t("The limit is {size} MB. Split the file, or save it as Parquet.", this.#size);
    return null;
  }

  #look(upload) {
    this.#showReading(upload.name, () => get(`uploads/${upload.id}`));
  }

  #showReading(title, read) {
    return new ReadingDialog(title, {
      accept: this.#input.accept,
      refusalOf: (files, held) => this.#refusalOf(files, held),
      onAsk: this.onAsk,
      onDelete: (upload, onDone) => this.#confirmDeletion(upload, onDone),
    }).open(read);
  }

  #confirmDeletion(upload, onDone) {
    confirmRemoval({
      title: t("Delete {name}?", upload),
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
