// A chat tab's saved conversations, to search, open, rename and delete.
import { get, remove, request } from "../core/api.js";
import { fill, h, set } from "../core/dom.js";
import { t, when } from "../core/i18n.js";
import { hashOf } from "../core/route.js";
import { iconButton, searchBox } from "../ui/controls.js";
import { askForTitle, confirmRemoval } from "../ui/forms.js";
import { PagedList } from "../ui/paged-list.js";
import { rove } from "../ui/roving.js";

export class ConversationList {
  #words = "";
  /** Those that are only in this page. */
  #unstored = h("ul");
  #isStale = true;

  constructor(pane) {
    this.pane = pane;
    this.saved = new PagedList({
      read: async (cursor) => {
        const query = new URLSearchParams({ kind: pane.kind, search: this.#words, cursor });
        const { conversations, next } = await get(`conversations?${query}`);
        return [conversations, next];
      },
      draw: (conversation) => this.#savedEntry(conversation),
      whenEmpty: () =>
        this.#words
          ? t("Nothing matches.")
          : t("Conversations are kept here once they have an answer."),
    });
    const search = searchBox(t("Search conversations"), (words) => {
      this.#words = words;
      this.saved.load();
    });
    const entries = rove(h(".entries", this.#unstored, this.saved.element), "li > a");
    this.element = h(".conversations", search, entries);
    // The store is asked only while the list can be seen.
    new IntersectionObserver(() => this.#loadIfSeen()).observe(this.element);
  }

  follow(thread) {
    const unstored = [...this.pane.threads.values()].filter(
      (each) => each.turns.length && !each.isStored,
    );
    fill(
      this.#unstored,
      unstored.reverse().map((each) => this.#unstoredEntry(each)),
    );
    this.#isStale ||= thread.isStored && !thread.runs.size;
    this.#loadIfSeen();
  }

  mark() {
    for (const link of this.element.querySelectorAll("li > a")) this.#mark(link);
  }

  #mark(link) {
    set(link, "aria-current", link.dataset.id === this.pane.thread.id && "true");
    return link;
  }

  #loadIfSeen() {
    if (!this.#isStale || !this.element.offsetParent) return;
    this.#isStale = false;
    this.saved.load();
  }

  #link(id, title, note) {
    const attributes = { "href": hashOf(this.pane.view, id), "data-id": id, title };
    return this.#mark(h("a", attributes, h("span.name", title), h("small", note)));
  }

  #unstoredEntry({ id, title, runs }) {
    return h("li", this.#link(id, title.slice(0, 200), runs.size ? t("Running…") : t("Not saved")));
  }

  #savedEntry({ id, title, updated }) {
    const path = `conversations/${encodeURIComponent(id)}`;
    const link = this.#link(id, title, when(updated));
    const rename = async (chosen) => {
      ({ title } = await request("PATCH", path, { title: chosen }));
      link.title = link.firstChild.textContent = title;
      const thread = this.pane.threads.get(id);
      if (thread) thread.title = title;
    };
    const askToDelete = () =>
      confirmRemoval({
        title: t("Delete this conversation?"),
        text: t("“{title}” will be gone for good, with its shared links. Pins stay.", { title }),
        action: t("Delete"),
        submit: () => remove(path),
        onDone: () => {
          this.saved.remove(entry);
          this.pane.forget(id);
        },
      });
    // A dialog can give the focus back only to a button that is still shown.
    const onclick = () => {
      this.element.querySelector(".handled")?.classList.remove("handled");
      entry.classList.add("handled");
    };
    const entry = h(
      "li",
      link,
      h(
        ".actions",
        { onclick },
        iconButton("pencil", t("Rename"), () => askForTitle(title, rename)),
        iconButton("trash", t("Delete"), askToDelete),
      ),
    );
    return entry;
  }
}
