// One database's tables and starter questions.
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { language, t } from "../core/i18n.js";
import { may, SQL_AGENT } from "../core/session.js";
import { spinner } from "../ui/controls.js";
import { errorNotice, fileNotes } from "../ui/notices.js";
import { checkService } from "../ui/service-status.js";
import { starterButtons } from "../ui/welcome.js";
import { tableList } from "./table-list.js";

const RETRY_MS = 5000;

export class Workspace {
  tables = h(".schema");
  starters = h(".starters");
  #loads = 0;
  #listed = "";
  #failure = null;

  constructor(database, { onAsk, onPreview }) {
    Object.assign(this, { database, onAsk, onPreview });
  }

  async load() {
    const load = ++this.#loads;
    if (!this.tables.childElementCount) fill(this.tables, spinner(t("Reading the tables…")));
    try {
      const schema = await get(
        `databases/${encodeURIComponent(this.database)}?language=${language}`,
      );
      if (load !== this.#loads) return;
      const mayAsk = may(`/${SQL_AGENT}`);
      fill(this.starters, mayAsk && starterButtons(schema.questions, this.onAsk));
      // Drawing the same tables again would lose the search and what is open.
      const listed = JSON.stringify([schema.tables, schema.notes]);
      if (listed !== this.#listed) {
        fill(this.tables, tableList(schema.tables, this.onPreview), fileNotes(schema));
      }
      this.#listed = listed;
      this.#failure = null;
    } catch (error) {
      if (load === this.#loads) this.#fail(error, load);
    }
  }

  #fail(error, load) {
    this.#listed = "";
    fill(this.starters);
    // The same alert again would be read aloud again, and would drop the focus.
    if (error.message !== this.#failure)
      fill(
        this.tables,
        errorNotice(error, () => this.load()),
      );
    this.#failure = error.message;
    if (error.status && error.status < 500) return;
    checkService();
    setTimeout(() => load === this.#loads && !this.tables.hidden && this.load(), RETRY_MS);
  }
}
