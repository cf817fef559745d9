// One question to the assistant: the answer, and below it the tool calls as they run.
import { feedbackButtons } from "../chat/feedback.js";
import { Turn, withheldNotice } from "../chat/turn.js";
import { access } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { cardFoot, queryCard } from "../data/query-card.js";
import { linkButtons, refreshLinks } from "../links/buttons.js";
import { button, copyButton } from "../ui/controls.js";
import { warningNotices } from "../ui/notices.js";
import { ownWarnings, Reply } from "../ui/reply.js";
import { hasFailed, Steps } from "../ui/step.js";

const THINKING = t("Thinking…");

const callAsText = (step) => JSON.stringify([step.tool, step.arguments]);

export class AssistantTurn extends Turn {
  reply = "";
  /** The held calls of an earlier turn, which this one runs first. */
  approved = [];
  #told = new Reply((claim) => this.#locate(claim));
  #steps = new Steps(
    (step, number) => this.#queryOf(step, number),
    (step) => this.#approvalOf(step),
  );
  #queries = [];
  #tables = [];
  #doubts = [];
  #approvals = [];

  constructor(thread, question) {
    super(thread, question);
    fill(this.body, this.#told.element, this.#steps.element, this.status);
  }

  start() {
    const steps = this.#steps;
    const onChunk = (chunk, run) => {
      for (const { step, ...call } of chunk.progress ?? []) steps.show(step, call);
      this.#add(chunk);
      if (steps.all.length) this.#told.awaitAnswer();
      this.isPrivate = chunk.private ?? this.isPrivate;
      const tools = steps.running.join(", ");
      if (tools) run.report(t("Running {tools}…", { tools }));
      else run.report(chunk.answer ? t("Writing the answer…") : THINKING);
    };
    const onEnd = (whole, run) => {
      this.#finish(whole, run);
      // Half an answer must not pass for a whole one because its error is below the steps.
      if (!whole && this.#told.text) this.#told.element.after(this.status);
      // After an earlier failure, the model has found another way.
      return hasFailed(steps.all.at(-1) ?? {});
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
      this.#add(saved);
      this.#finish(true, run);
    }
  }

  /** A call that a later turn has run is not offered again. */
  refresh() {
    super.refresh();
    const { turns, runs } = this.thread;
    const later = turns.slice(turns.indexOf(this) + 1).flatMap((turn) => turn.#steps.all);
    const sent = later.filter((step) => step.approved).map(callAsText);
    for (const { step, offer, done } of this.#approvals) {
      offer.disabled = runs.size > 0;
      offer.hidden = sent.includes(callAsText(step));
      done.hidden = !offer.hidden;
    }
  }

  #add(reply) {
    this.#steps.add(reply.steps ?? []);
    this.#told.add(reply);
  }

  /** Runs are named `result_1`, `result_2`, … in the order of their steps. */
  #locate({ query, step = this.#queries.filter(Boolean)[query?.split("_")[1] - 1]?.step }) {
    return { table: this.#tables[step], open: () => this.#steps.open(step) };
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

  /** A whole answer tells of each finding that stands. Any other was mended by a later query. */
  #showInSteps(mended) {
    for (const { findings, place } of this.#doubts) {
      fill(place, warningNotices(findings.filter((finding) => mended.includes(finding))));
    }
  }

  #finish(whole, run) {
    if (whole && this.#told.text) this.#told.showUnsaid = (mended) => this.#showInSteps(mended);
    const { text, recap } = this.#told.finish();
    this.#steps.finish();
    this.reply = whole ? recap : "";
    refreshLinks(this.element);
    if (text) run.offer(copyButton(() => text));
    if (whole && this.#steps.all.some(hasFailed)) run.offer(this.retryButton());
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
    const { findings = [], assumptions } = result;
    this.#told.add({ findings, assumptions });
    const warnings = ownWarnings(result.warnings).filter((each) => !findings.includes(each));
    const onTable = (table) => (this.#tables[step] = table);
    const card = queryCard(
      { ...result, question, database: database || access.me.databases[0] },
      { choices: this.chart?.steps?.[step], onChoices, onTable },
      [h(".notes.of-step", warningNotices(warnings)), cardFoot(ran, linkButtons(this, query))],
    );
    const place = h(".notes");
    this.#doubts.push({ findings, place });
    card.prepend(place);
    return card;
  }
}
