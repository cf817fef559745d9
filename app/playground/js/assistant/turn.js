// One question to the assistant: its tool calls as they run, and the answer.
import { feedbackButtons } from "../chat/feedback.js";
import { Turn, withheldNotice } from "../chat/turn.js";
import { access } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { cardFoot, queryCard } from "../data/query-card.js";
import { linkButtons, refreshLinks } from "../links/buttons.js";
import { button, copyButton } from "../ui/controls.js";
import { warningNotice } from "../ui/notices.js";
import { ownWarnings, Reply } from "../ui/reply.js";
import { hasFailed } from "../ui/step.js";

const THINKING = t("Thinking…");

const callAsText = (step) => JSON.stringify([step.tool, step.arguments]);

export class AssistantTurn extends Turn {
  reply = "";
  /** The held calls of an earlier turn, which this one runs first. */
  approved = [];
  #parts = new Reply(
    (step, number) => this.#queryOf(step, number),
    (step) => this.#approvalOf(step),
  );
  #queries = [];
  #approvals = [];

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
      this.isPrivate = chunk.private ?? this.isPrivate;
      const tools = parts.steps.running.join(", ");
      if (tools) run.report(t("Running {tools}…", { tools }));
      else run.report(chunk.answer ? t("Writing the answer…") : THINKING);
    };
    const onEnd = (whole, run) => {
      this.#finish(whole, run);
      // After an earlier failure, the model has found another way.
      return hasFailed(parts.steps.all.at(-1) ?? {});
    };
    const { approved } = this;
    return this.ask(approved.length ? { approved } : {}, { activity: THINKING, onChunk, onEnd });
  }

  restore(saved) {
    const run = this.recall(saved, {});
    this.created = saved.created;
    if (saved.withheld) {
      this.status.prepend(withheldNotice(this.retryButton(t("Ask again"), "plain")));
    } else {
      this.isPrivate = saved.private ?? true;
      this.#parts.add(saved);
      this.#finish(true, run);
    }
  }

  /** A call that a later turn has run is not offered again. */
  refresh() {
    super.refresh();
    const { turns, runs } = this.thread;
    const later = turns.slice(turns.indexOf(this) + 1).flatMap((turn) => turn.#parts.steps.all);
    const sent = later.filter((step) => step.approved).map(callAsText);
    for (const { step, offer, done } of this.#approvals) {
      offer.disabled = runs.size > 0;
      offer.hidden = sent.includes(callAsText(step));
      done.hidden = !offer.hidden;
    }
  }

  #approvalOf(step) {
    const approve = () => {
      const turn = new AssistantTurn(this.thread, this.question);
      turn.approved = [{ tool: step.tool, arguments: step.arguments }];
      this.thread.pane.add(turn);
    };
    const offer = button("check", t("Approve and send"), approve, "plain");
    const done = h("small", { hidden: true }, t("You approved it. See below."));
    offer.disabled = this.thread.runs.size > 0;
    this.#approvals.push({ step, offer, done });
    return [offer, done];
  }

  #finish(whole, run) {
    const parts = this.#parts;
    parts.finish();
    this.reply = whole ? parts.text : "";
    refreshLinks(this.element);
    if (parts.text) run.offer(copyButton(() => parts.text));
    if (whole && parts.steps.all.some(hasFailed)) run.offer(this.retryButton());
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
    const ran = result.columns.length > 0 && (this.created ?? Date.now());
    const warnings = ownWarnings(result.warnings).map((warning) => warningNotice(warning));
    return queryCard(
      { ...result, question, database: database || access.me.databases[0] },
      { choices: this.chart?.steps?.[step], onChoices },
      [h(".notes.of-step", warnings), cardFoot(ran, linkButtons(this, query))],
    );
  }
}
