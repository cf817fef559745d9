// One question about a database: progress, then the SQL with its rows, and the answer.
import { feedbackButtons } from "../chat/feedback.js";
import { Turn, withheldNotice } from "../chat/turn.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { isUpload } from "../core/uploads.js";
import { warningNotice } from "../ui/notices.js";
import { Reply } from "../ui/reply.js";
import { Query } from "./query.js";

const STAGES = { writing: t("Writing the query…"), running: t("Running the query…") };
const CAVEATS = {
  edited: t("This answer describes the query before your edit."),
  changed: t("The rows have changed since this answer was written."),
};

export class DataTurn extends Turn {
  #parts = new Reply();
  #caveat = h(".slot");
  #query = null;
  #isWhole = false;

  /** With `sql`, that is run and no model is asked. */
  constructor(thread, question, { database, mode, sql }) {
    super(thread, question);
    Object.assign(this, { database, mode, sql });
    const { steps, answer, warnings } = this.#parts;
    this.prose = h(".prose", this.#caveat, answer, warnings);
    fill(this.body, steps.element, this.prose, this.status);
  }

  get isSaved() {
    return Boolean(this.id) && (this.#query?.isSaved ?? true);
  }

  get isReplaceable() {
    return !this.id && !this.#query?.editedSql;
  }

  /** The agent reads a follow-up against the earlier answer and its SQL. */
  get reply() {
    const answer = this.#isWhole && this.#query?.drift !== "edited" ? this.#parts.text : "";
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
      fill(this.#caveat, h(".asks", withheldNotice(this.retryButton(t("Ask again"), "plain"))));
    }
    this.#parts.finish();
    if (saved.sql) this.#showQuery(saved, saved.edit);
    if (run) this.#offerFeedback(run);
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
      if (chunk.sql || chunk.answer) run.report(t("Writing the answer…"));
    };
    const onEnd = (whole, run) => {
      this.#isWhole = whole;
      this.#parts.finish();
      this.#query?.setBusy(false);
      if (this.id) this.#offerFeedback(run);
      const hasFailed = whole && !this.#query && Boolean(lastStep?.error);
      if (hasFailed) run.offer(this.retryButton());
      return hasFailed;
    };
    const { database, mode } = this;
    return this.ask({ database, mode }, { activity: STAGES.writing, onChunk, onEnd });
  }

  #add({ answer, steps, warnings }) {
    // The query that succeeds is shown in full below, so only the way to it is listed.
    const way = steps?.filter((step) => step.tool !== "sql_execute" || "error" in step);
    this.#parts.add({ answer, steps: way, warnings });
  }

  #showQuery(original, edit) {
    this.#query = new Query(this, original, edit, (...state) => this.#markAnswer(...state));
    this.prose.before(this.#query.element);
    return this.#query;
  }

  // The warnings stay for as long as the answer or its rows are shown.
  #markAnswer(drift, showsItsRows) {
    const { text, answer, warnings } = this.#parts;
    const caveat = text && CAVEATS[drift];
    if (caveat !== this.shownCaveat) fill(this.#caveat, caveat && warningNotice(caveat));
    this.shownCaveat = caveat;
    answer.classList.toggle("stale", Boolean(caveat));
    warnings.hidden = !text && !showsItsRows;
  }

  /** The warnings that stand below the answer. */
  get warnings() {
    return this.#parts.warned;
  }

  #offerFeedback(run) {
    if (isUpload(this.database)) return;
    const queries = () =>
      this.#query ? [{ sql: this.#query.original.sql, edited: this.#query.editedSql }] : [];
    run.offer(feedbackButtons(this, queries));
  }
}
