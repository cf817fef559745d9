// The dialog in which a curator tries a query and verifies it for a question.
import { remove, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { may } from "../core/session.js";
import { checkedSql } from "../data/query-card.js";
import { SqlEditor } from "../data/sql-editor.js";
import { resultView } from "../results/view.js";
import { field } from "../ui/controls.js";
import { openForm } from "../ui/forms.js";
import { warningNotices } from "../ui/notices.js";
import { remarksOn } from "../ui/reply.js";
import { Run } from "../ui/run.js";

export const pathOf = (database) => `databases/${encodeURIComponent(database)}`;

/** `review` is an entry that this closes, and `replaces` a verified query that it takes over. */
export function openVerifying(
  database,
  { question = "", sql = "", review = "", replaces },
  onDone,
) {
  const path = `${pathOf(database)}/verified`;
  const asked = h("textarea", { rows: 2, required: true, maxlength: 10_000 });
  asked.value = question;
  const rows = h("div");
  const status = h(".slot");
  const doubts = h(".warnings");
  let trial = null;
  /** What the trial has said already, above its rows. */
  let ofRows = [];
  let ofCheck = [];
  let verified;

  const showDoubts = (warnings) => {
    ofCheck = warnings;
    fill(doubts, warningNotices(ofCheck.filter((warning) => !ofRows.includes(warning))));
    const isWarned = ofCheck.length > 0;
    fill(dialog.querySelector("footer .primary"), isWarned ? t("Verify anyway") : t("Verify"));
  };
  const forgetTrial = () => {
    trial?.stop();
    fill(rows);
    fill(status);
    ofRows = [];
    showDoubts(ofCheck);
  };
  const tryIt = async () => {
    forgetTrial();
    const input = checkedSql(editor.value, database, asked.value.trim());
    const run = (trial = new Run("sql", input, tryIt));
    fill(status, run.element);
    run.report(t("Running the query…"));
    const output = {};
    if (!(await run.read((chunk) => Object.assign(output, chunk)))) return;
    fill(rows, h(".notes", remarksOn(output)), resultView({ ...output, ...input }));
    fill(status);
    ofRows = output.warnings;
    showDoubts(ofCheck);
  };
  const onInput = () => {
    forgetTrial();
    showDoubts([]);
  };
  const editor = new SqlEditor(sql, { isEditable: true, onRun: may("/sql") && tryIt, onInput });
  editor.input.required = true;
  asked.addEventListener("input", () => showDoubts([]));

  const submit = async () => {
    const given = { question: asked.value.trim(), sql: editor.value, review };
    if (!ofCheck.length) {
      showDoubts((await request("POST", `${path}/check`, given)).warnings);
      if (ofCheck.length) return false;
    }
    verified = await request("POST", path, given);
    if (replaces && replaces !== verified.id) await remove(`${path}/${replaces}`);
  };
  const dialog = openForm(
    { title: t("Verify a query"), action: t("Verify"), submit, onDone: () => onDone(verified) },
    field(
      t("Question"),
      asked,
      t(
        "Whoever opens a conversation with this question gets this SQL, run with their own rights.",
      ),
    ),
    h(".card", editor.element, rows),
    status,
    doubts,
  );
  dialog.classList.add("wide");
  dialog.addEventListener("close", forgetTrial);
}
