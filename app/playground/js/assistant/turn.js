// One question to the assistant: its tool calls as they run, and the answer.
import { feedbackButtons } from "../chat/feedback.js";
import { Turn, withheldNotice } from "../chat/turn.js";
import { access } from "../core/api.js";
import { fill } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { cardFoot, queryCard } from "../data/query-card.js";
import { linkButtons, refreshLinks } from "../links/buttons.js";
import { copyButton } from "../ui/controls.js";
import { Reply } from "../ui/reply.js";

const THINKING = t("Thinking…");

export class AssistantTurn extends Turn {
  reply = "";
  #parts = new Reply((step, number) => this.#queryOf(step, number));
  #queries = [];

  constructor(thread, question) {
    super(thread, question);
    const { steps, answer, warnings } = this.#parts;
    fill(this.body, steps.element, answer, warnings, this.status);
  }

  start() {
    const parts = this.#parts;
    const onChunk = (chunk, run) => {
      for (const { step, ...call } of chunk.progress ?? []) parts.steps.show(step, call);
      parts.add(chunk);
      const tools = parts.steps.running.join(", ");
      if (tools) run.report(t("Running {tools}…", { tools }));
      else run.report(chunk.answer ? t("Writing the answer…") : THINKING);
    };
    const onEnd = (whole, run) => {
      this.#finish(whole, run);
      // After an earlier failure, the model has found another way.
      return "error" in (parts.steps.all.at(-1) ?? {});
    };
    return this.ask({}, { activity: THINKING, onChunk, onEnd });
  }

  restore(saved) {
    const run = this.recall(saved, {});
    this.created = saved.created;
    if (saved.withheld) {
      this.status.prepend(withheldNotice(this.retryButton(t("Ask again"), "plain")));
    } else {
      this.#parts.add(saved);
      this.#finish(true, run);
    }
  }

  #finish(whole, run) {
    const parts = this.#parts;
    parts.finish();
    this.reply = whole ? parts.text : "";
    refreshLinks(this.element);
    if (parts.text) run.offer(copyButton(() => parts.text));
    if (whole && parts.steps.all.some((step) => "error" in step)) run.offer(this.retryButton());
    // A review list belongs to a database.
    if (this.id && access.me.databases.length) {
      run.offer(feedbackButtons(this, () => this.#queries.filter(Boolean)));
    }
  }

  /** What Ask data would show of a step that asked a database. */
  #queryOf({ tool, arguments: { question, database }, result }, step) {
    if (tool !== "ask_database" || !result?.sql) return null;
    const query = (this.#queries[step] = { question, sql: result.sql, step });
    const onChoices = (choices) =>
      this.keepChart({ steps: { ...this.chart?.steps, [step]: choices } });
    return queryCard(
      { ...result, question, database: database || access.me.databases[0] },
      { choices: this.chart?.steps?.[step], onChoices },
      cardFoot(result.columns.length > 0 && (this.created ?? Date.now()), linkButtons(this, query)),
    );
  }
}
