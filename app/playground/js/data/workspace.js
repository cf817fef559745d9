// One database's tables, starter questions and conversation.
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { language, t } from "../core/i18n.js";
import { may } from "../core/session.js";
import { button, select } from "../ui/controls.js";
import { Conversation, starterButtons, welcomePanel } from "../ui/conversation.js";
import { errorNotice } from "../ui/notices.js";
import { tableList } from "./table-list.js";
import { DataTurn } from "./turn.js";

const PREVIEW_ROWS = 100;
const MODES = { answer: t("Rows and answer"), rows: t("Rows only"), sql: t("SQL only") };

export class Workspace {
  tables = h(".schema");
  #starters = h(".starters");
  #loads = 0;

  /** `drawer(open)` shows or hides the sidebar on a narrow screen. */
  constructor(database, drawer) {
    Object.assign(this, { database, drawer });
    const mode = select(t("What to return"), Object.entries(MODES));
    // Someone who may run SQL but not ask the model types the query itself.
    const mayAsk = may("/sql-agent");
    mode.hidden = !mayAsk;
    this.conversation = new Conversation({
      welcome: welcomePanel(
        "database",
        t("Ask your data"),
        mayAsk
          ? t(
              "Ask in your own words. You get the SQL, the exact rows and an answer. Queries only read.",
            )
          : t("Type a SQL query. Queries only read."),
        this.#starters,
      ),
      placeholder: mayAsk ? t("Ask a question about your data") : "SELECT …",
      options: [button("panel-left", t("Tables"), () => drawer(true), "quiet.opens-drawer"), mode],
      createTurn: (question, history) => {
        if (!mayAsk) return new DataTurn(this.conversation, question, { sql: question, database });
        const input = { question, database, mode: mode.value, ...(history.length && { history }) };
        return new DataTurn(this.conversation, question, input);
      },
    });
  }

  async load() {
    const load = ++this.#loads;
    if (!this.listed)
      fill(this.tables, h(".progress", h("span.spinner"), t("Reading the tables…")));
    try {
      const schema = await get(
        `databases/${encodeURIComponent(this.database)}?language=${language}`,
      );
      if (load !== this.#loads) return;
      fill(
        this.#starters,
        may("/sql-agent") &&
          starterButtons(schema.questions, (text) => this.conversation.ask(text)),
      );
      // Drawing the same tables again would lose the search and what is open.
      const listed = JSON.stringify(schema.tables);
      if (listed !== this.listed)
        fill(
          this.tables,
          tableList(schema.tables, (table) => this.#preview(table)),
        );
      this.listed = listed;
    } catch (error) {
      if (load !== this.#loads) return;
      this.listed = "";
      fill(this.tables);
      fill(
        this.#starters,
        errorNotice(error, () => this.load()),
      );
    }
  }

  #preview(table) {
    const input = {
      sql: `SELECT * FROM ${table.sql_name} LIMIT ${PREVIEW_ROWS}`,
      database: this.database,
    };
    const question = String(
      t("Show the first {n} rows of {table}", { n: PREVIEW_ROWS, table: table.name }),
    );
    this.drawer(false);
    this.conversation.add(new DataTurn(this.conversation, question, input));
  }
}
