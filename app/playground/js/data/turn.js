// One question about a database: the answer, then its rows and their SQL.
import { feedbackButtons } from "../chat/feedback.js";
import { Turn, withheldNotice } from "../chat/turn.js";
import { fill, h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { isUpload } from "../core/uploads.js";
import { button } from "../ui/controls.js";
import { Reply } from "../ui/reply.js";
import { Steps } from "../ui/step.js";
import { Query } from "./query.js";

const STAGES = { writing: t("Writing the query…"), running: t("Running the query…") };
const CAVEATS = {
  edited: t("This answer describes the query before your edit."),
  changed: t("The rows have changed since this answer was written."),
};

export class DataTurn extends Turn {
  /** What the model's reply says. */
  told = new Reply(() => ({ table: this.#query?.table }));
  #steps = new Steps();
  #prose = h(".slot", this.told.element);
  #options = h(".options", { "role": "group", "aria-label": t("Choices") });
  #caveat;
  #query = null;
  #isWhole = false;

  /** With `sql`, that is run and no model is asked. */
  constructor(thread, question, { database, mode, sql }) {
    super(thread, question);
    Object.assign(this, { database, mode, sql });
    fill(this.body, this.#prose, this.#options, this.#steps.element, this.status);
  }

  get isSaved() {
    return Boolean(this.id) && (this.#query?.isSaved ?? true);
  }

  get isReplaceable() {
    return !this.id && !this.#query?.editedSql;
  }

  /** The agent reads a follow-up against the earlier answer and its SQL. */
  get reply() {
    const answer = this.#isWhole && this.#query?.drift !== "edited" ? this.told.recap : "";
    const sql = this.#query?.lastSql;
    return (sql ? `${answer}\n\n\`\`\`sql\n${sql}\n\`\`\`` : answer).trim();
  }

  start() {
    if (!this.sql) return this.#askModel();
    this.isUnanswered = this.question === this.sql;
    return this.#showQuery({ sql: this.sql }).run();
  }

  restore(saved) {
    const run = this.recall(saved, { database: this.database });
    this.#isWhole = true;
    if (!saved.withheld) this.#add(saved);
    else if (!saved.sql) {
      fill(this.#prose, h(".asks", withheldNotice(this.retryButton(t("Ask again"), "plain"))));
    }
    this.told.finish();
    if (saved.sql) this.#showQuery(saved, saved.edit);
    if (run) this.#offerFeedback(run);
  }

  /** A later question has moved on from the one that was asked back. */
  refresh() {
    super.refresh();
    const { turns, runs } = this.thread;
    this.#options.hidden = turns.at(-1) !== this;
    for (const option of this.#options.children) option.disabled = runs.size > 0;
  }

  /** Typed SQL is its own question, until it has run. */
  retitle(sql) {
    this.isUnanswered = false;
    if (this.question !== this.sql) return;
    this.question = this.sql = sql;
    fill(this.bubble, sql);
  }

  #askModel() {
    let lastStep;
    const onChunk = (chunk, run) => {
      lastStep = chunk.steps?.at(-1) ?? lastStep;
      this.#add(chunk);
      if (chunk.progress) run.report(STAGES[chunk.progress.at(-1)]);
      if (chunk.sql) this.#showQuery({ ...chunk, created: Date.now() }).setBusy(true);
      if (chunk.sql && this.mode === "answer") this.told.awaitAnswer();
      if (chunk.sql || chunk.answer) run.report(t("Writing the answer…"));
    };
    const onEnd = (whole, run) => {
      this.#isWhole = whole;
      this.#steps.finish();
      this.told.finish();
      // Half an answer must not pass for a whole one because its error is below the rows.
      if (!whole && this.#query) this.#prose.after(this.status);
      this.#query?.setBusy(false);
      if (this.id) this.#offerFeedback(run);
      const hasFailed = whole && !this.#query && Boolean(lastStep?.error);
      if (hasFailed) run.offer(this.retryButton());
      return hasFailed;
    };
    const { database, mode } = this;
    return this.ask({ database, mode }, { activity: STAGES.writing, onChunk, onEnd });
  }

  #add(reply) {
    const { steps = [], options = [] } = reply;
    // The query that succeeds is shown in full, so only the way to it is listed.
    this.#steps.add(steps.filter((step) => step.tool !== "sql_execute" || "error" in step));
    this.told.add(reply);
    const offer = (option) => button(null, option, () => this.thread.pane.ask(option), "plain");
    this.#options.append(...options.map(offer));
  }

  #showQuery(original, edit) {
    this.#query = new Query(this, original, edit, (...state) => this.#markAnswer(...state));
    this.#prose.before(this.#query.remarks);
    this.#options.after(this.#query.element);
    return this.#query;
  }

  // An answer stands only over its own rows. Otherwise it is folded away, with its warnings.
  #markAnswer(drift, showsItsRows) {
    const { told } = this;
    told.isStale = Boolean(drift);
    this.#prose.hidden = !showsItsRows && !told.text;
    const caveat = showsItsRows ? undefined : CAVEATS[drift];
    if (caveat === this.#caveat) return;
    this.#caveat = caveat;
    const summary = h("summary", icon("chevron-right"), h("span", { role: "note" }, caveat));
    fill(this.#prose, caveat ? h("details.earlier-answer", summary, told.element) : told.element);
  }

  #offerFeedback(run) {
    if (isUpload(this.database)) return;
    const queries = () =>
      this.#query ? [{ sql: this.#query.original.sql, edited: this.#query.editedSql }] : [];
    run.offer(feedbackButtons(this, queries));
  }
}
