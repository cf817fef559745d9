// One question about a database: progress, then the SQL, its rows and the answer.
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { resultView } from "../results/view.js";
import { warningNotice } from "../ui/notices.js";
import { Reply } from "../ui/reply.js";
import { Run } from "../ui/run.js";
import { sqlEditor } from "./sql-editor.js";

export class DataTurn {
  element = h(".reply");
  reply = "";
  #card = h(".card");
  #result = h("div");
  #status = h("div");
  #parts = new Reply();

  /** `input` is for /sql-agent, or for /sql when it holds `sql`. */
  constructor(conversation, question, input) {
    Object.assign(this, { conversation, question, input });
  }

  start() {
    if (!this.input.sql) return this.#ask();
    this.#layOut();
    this.#showSql(this.input.sql);
    return this.#runSql(this.input.sql);
  }

  #layOut() {
    const { steps, answer, warnings } = this.#parts;
    fill(this.element, steps, fill(this.#card), answer, warnings, this.#status);
    fill(this.#result);
  }

  #showSql(sql) {
    fill(
      this.#card,
      sqlEditor(sql, (edited) => this.#runSql(edited)),
      this.#result,
    );
  }

  #showResult(output) {
    const result = { ...output, question: this.question, database: this.input.database };
    const onChoices = (choices) => (this.choices = choices);
    fill(this.#result, resultView(result, { choices: this.choices, onChoices }));
  }

  #ask() {
    const run = new Run("sql-agent", this.input, () => this.#ask());
    return this.conversation.during(run, async () => {
      const parts = (this.#parts = new Reply());
      const output = {};
      this.#layOut();
      fill(this.#status, run.element);
      run.report(t("Writing the query…"));
      const whole = await run.read((chunk) => {
        // The query that succeeds is shown in full below, so only the way to it is listed.
        const steps = chunk.steps?.filter((step) => step.tool !== "sql_execute" || "error" in step);
        parts.add({ ...chunk, steps });
        Object.assign(output, chunk);
        run.usage = output.usage;
        if (chunk.sql) this.#showSql(chunk.sql);
        if (
          output.columns?.length &&
          output.rows &&
          ["columns", "rows", "truncated"].some((key) => key in chunk)
        ) {
          // `mode: sql` checks the query and fetches nothing.
          if (this.input.mode !== "sql") this.#showResult(output);
        }
        if (output.sql || chunk.answer) run.report(t("Writing the answer…"));
      });
      parts.finish();
      this.sql = output.sql;
      this.reply = forHistory(whole ? parts.text : "", output.sql);
    });
  }

  #runSql(sql) {
    const run = new Run("sql", { sql, database: this.input.database }, () => this.#runSql(sql));
    return this.conversation.during(run, async () => {
      const output = {};
      const { answer, warnings, text } = this.#parts;
      const stale = Boolean(text) && sql !== this.sql?.trim();
      fill(this.#result);
      fill(this.#status, run.element);
      answer.classList.toggle("stale", stale);
      fill(
        warnings,
        stale && warningNotice(t("This answer describes the query before your edit.")),
      );
      run.report(t("Running the query…"));
      if (!(await run.read((chunk) => Object.assign(output, chunk)))) return;
      this.#showResult({ ...output, sql });
      this.#parts.add({ warnings: output.warnings });
      this.reply = forHistory(stale ? "" : text, sql);
    });
  }
}

// The agent reads a follow-up against the earlier answer and its SQL.
const forHistory = (answer, sql) =>
  (sql ? `${answer}\n\n\`\`\`sql\n${sql}\n\`\`\`` : answer).trim();
