// A turn's rows and the SQL that gave them. Rows are never shown unmarked with other SQL.
import { withheldNotice } from "../chat/turn.js";
import { remove, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { drafts } from "../core/drafts.js";
import { t } from "../core/i18n.js";
import { may } from "../core/session.js";
import { linkButtons } from "../links/buttons.js";
import { resultView } from "../results/view.js";
import { button } from "../ui/controls.js";
import { warningNotice } from "../ui/notices.js";
import { remarksOn } from "../ui/reply.js";
import { Run } from "../ui/run.js";
import { cardFoot, checkedSql, verifiedTag } from "./query-card.js";
import { isSameSql, SqlEditor } from "./sql-editor.js";

const NOT_RUN = t("The SQL has been edited and not run. These rows are from the SQL before.");

export class Query {
  /** False while the store has another result for this turn than the one shown. */
  isSaved = true;
  /** The ResultTable that is shown, if any. */
  table = null;
  /** What must be said of the rows and the model's reply does not say. It leads the turn. */
  remarks = h(".slot");
  #verified = verifiedTag();
  #swap = button("undo-2", "", () => this.#swapSql());
  #unrun = h(".notes", warningNotice(NOT_RUN));
  // A disabled fieldset switches off every button in the result, downloads included.
  #rows = h("fieldset.rows");
  #foot = h("div");
  #status = h(".slot");
  #isBusy = false;
  #hasFailed = false;
  #hasOtherRows = false;
  /** The SQL that the stored turn began with, and the reader's own while it is put aside. */
  #storedSql;
  #putAside = "";
  /** The SQL that the turn's reply is about. */
  #firstSql;

  /**
   * `original` is the first result and `edit` the latest run since. `onDrift` is told `drift`,
   * and whether the first rows are on view.
   */
  constructor(turn, original, edit, onDrift) {
    Object.assign(this, { turn, original, onDrift });
    this.#storedSql = this.#firstSql = original.sql;
    this.editor = new SqlEditor((turn.id && drafts.get(turn.id)) || (edit ?? original).sql, {
      isEditable: may("/sql"),
      folds: true,
      onRun: () => this.run(),
      onInput: () => this.#refresh(),
      marks: this.#verified,
      tools: this.#swap,
    });
    const card = h(".card", this.#rows, this.#foot, this.editor.element, this.#unrun);
    this.element = h(".query", card, this.#status);
    this.#show(edit);
    const { columns, withheld } = this.shown;
    const isOnlySql = columns?.length === 0 && !withheld;
    const isTyped = isSameSql(turn.question, original.sql);
    if (isOnlySql || isTyped || this.#isUnrun) this.editor.open();
  }

  get shown() {
    return this.edit ?? this.original;
  }

  /** The SQL that last ran or was checked, if any has. */
  get lastSql() {
    return this.shown.columns ? this.shown.sql : "";
  }

  get editedSql() {
    return this.editor.holds(this.original.sql) ? "" : this.editor.value;
  }

  /** Why the answer may no longer fit what is shown: "edited", "changed" or "". */
  get drift() {
    const isEdited = this.#isUnrun || !isSameSql(this.shown.sql, this.original.sql);
    return isEdited ? "edited" : this.#hasOtherRows ? "changed" : "";
  }

  /** Whether the rows on view are the first ones, which the turn's own warnings are about. */
  get #showsOriginal() {
    return isSameSql(this.shown.sql, this.#firstSql) && !this.#hasOtherRows;
  }

  get #isUnrun() {
    const { sql, typed = sql } = this.shown;
    return !this.editor.holds(sql) && !this.editor.holds(typed);
  }

  setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.editor.setBusy(isBusy);
    this.#drawFoot();
    this.#refresh();
  }

  /** Runs what is in the editor now, so a second try has the corrections too. */
  run() {
    const { turn } = this;
    const sql = may("/sql") ? this.editor.value : this.shown.sql;
    if (this.#isBusy || !sql) return;
    const run = new Run("sql", { sql, database: turn.database }, () => this.run());
    return turn.thread.during(run, async () => {
      // Every button below the editor is about to be drawn anew.
      const focused = document.activeElement;
      if (this.element.contains(focused) && !this.editor.element.contains(focused)) {
        turn.element.focus({ preventScroll: true });
      }
      this.#hasFailed = false;
      this.setBusy(true);
      fill(this.#status, run.element);
      run.report(t("Running the query…"));
      const work = async (signal) => this.#take({ ...(await this.#send(sql, signal)), typed: sql });
      this.#hasFailed = !(await run.perform(work));
      this.setBusy(false);
      if (this.#hasFailed) this.editor.open();
      else if (this.shown.findings) this.remarks.scrollIntoView({ block: "nearest" });
    });
  }

  async #send(sql, signal) {
    const { id, thread, question, database } = this.turn;
    if (id) {
      try {
        return await request("POST", `turns/${id}/run`, { sql }, signal);
      } catch (error) {
        // Neither a store that is down nor a deleted conversation keeps the SQL from running.
        if (!may("/sql") || (error.status !== 404 && error.code !== "store_unavailable"))
          throw error;
        const input = checkedSql(sql, database, question);
        const { output } = await request("POST", "sql/invoke", { input }, signal);
        return { ...output, sql, created: Date.now() };
      }
    }
    const asked = { sql, database, ...(question !== this.turn.sql && { question }) };
    return request("POST", `${thread.path}/turns`, asked, signal);
  }

  #take(result) {
    const { turn } = this;
    this.isSaved = Boolean(result.turn);
    if (result.turn && !turn.id) {
      this.#storedSql = result.sql;
      turn.saveAs(result.turn);
    }
    if (this.original.columns) return this.#show(result);
    this.original = result;
    turn.retitle(result.typed);
    this.#show(null);
  }

  async #swapSql() {
    if (this.#isBusy) return;
    const { turn, original, editor } = this;
    const showsEdit = !isSameSql(this.shown.sql, original.sql);
    const edited = this.editedSql || (showsEdit ? this.shown.sql : "");
    editor.value = edited ? original.sql : this.#putAside;
    editor.open();
    this.#putAside = edited;
    this.#hasFailed = false;
    fill(this.#status);
    if (!showsEdit) return this.#refresh();
    if (turn.id && this.#storedSql !== original.sql) return this.run();
    this.#show(null);
    if (!turn.id) return;
    this.setBusy(true);
    this.isSaved = await remove(`turns/${turn.id}/run`).then(
      () => true,
      () => false,
    );
    this.setBusy(false);
  }

  #show(edit) {
    const { turn, original } = this;
    this.edit = edit;
    const { shown } = this;
    // SQL that was only checked has no rows to differ from.
    const hadRows = original.columns?.length > 0 || original.withheld;
    this.#hasOtherRows =
      Boolean(edit && hadRows) && JSON.stringify(edit.rows) !== JSON.stringify(original.rows);
    const result = { ...shown, question: turn.question, database: turn.database };
    const options = {
      choices: turn.chart,
      onChoices: (choices) => turn.keepChart(choices),
      onTable: (table) => (this.table = table),
    };
    turn.told.hideSource();
    const again = button("play", t("Run it with your rights now"), () => this.run(), "plain");
    fill(
      this.#rows,
      shown.withheld && h(".notes", withheldNotice(again)),
      shown.columns?.length > 0 && resultView(result, options),
    );
    this.#drawRemarks();
    this.#drawFoot();
    this.#refresh();
  }

  #drawRemarks() {
    const { shown, turn } = this;
    const untold = (name) =>
      (shown[name] ?? []).filter((text) => !this.#showsOriginal || !turn.told[name].includes(text));
    // The model's assumptions are those of its SQL, whatever rows that gives now.
    const isRerun = !this.#showsOriginal && isSameSql(shown.sql, this.#firstSql);
    const assumptions = [...(isRerun ? turn.told.assumptions : []), ...untold("assumptions")];
    const remarks = { findings: untold("findings"), assumptions, warnings: untold("warnings") };
    fill(this.remarks, !shown.withheld && remarksOn(remarks));
  }

  #drawFoot() {
    const { turn, shown } = this;
    const isKept = turn.id && this.isSaved;
    const mayRefresh = turn.id && !may("/sql");
    this.links = isKept && linkButtons(turn, { question: turn.question, sql: shown.sql });
    if (!shown.columns || shown.withheld) return fill(this.#foot);
    const foot = cardFoot(
      shown.columns.length > 0 && shown.created,
      !isKept && !this.#isBusy && h("span.tag.caution", t("Not saved")),
      mayRefresh && button("refresh-cw", t("Refresh"), () => this.run()),
      this.links,
    );
    fill(this.#foot, foot);
  }

  #refresh() {
    const { turn, original, shown, editor } = this;
    const isUnrun = this.#isUnrun;
    // Under an error, earlier rows could pass for its result.
    this.#rows.hidden = this.#foot.hidden = this.remarks.hidden = isUnrun && this.#hasFailed;
    this.#rows.disabled = isUnrun && !shown.withheld;
    this.#unrun.hidden = !isUnrun || this.#rows.hidden || !shown.columns?.length;
    if (this.links) this.links.hidden = isUnrun;
    this.#verified.hidden = !original.verified || this.drift === "edited";
    const isEdited = original.columns && this.drift === "edited";
    this.#swap.hidden = !may("/sql") || (!isEdited && !this.#putAside);
    this.#swap.setAttribute("aria-disabled", this.#isBusy);
    fill(this.#swap.lastChild, isEdited ? t("Back to the original SQL") : t("Back to your edit"));
    if (turn.id) drafts.set(turn.id, isUnrun || !this.isSaved ? editor.input.value : "");
    this.onDrift(this.drift, this.#showsOriginal && !this.#rows.hidden);
  }
}
