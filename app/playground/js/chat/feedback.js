// Marks a reply right or wrong, which puts it on the curators' review list.
import { request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { SqlEditor } from "../data/sql-editor.js";
import { button, field, iconButton, segments, select } from "../ui/controls.js";
import { openForm, reporting } from "../ui/forms.js";

const VERDICTS = [
  [true, t("Right")],
  [false, t("Wrong")],
];

/** `queries()` lists the turn's: each has `sql`, and perhaps `edited`, `step` and `question`. */
export function feedbackButtons(turn, queries) {
  const said = h("span", { role: "status" });
  const send = async (feedback) => {
    await request("POST", `turns/${turn.id}/feedback`, feedback);
    turn.feedback = feedback;
    show();
  };
  const open = (correct) => openFeedback({ ...turn.feedback, correct }, queries(), send);
  // After an edit, it must be clear whose SQL is called right.
  const isPlain = () => !turn.feedback && !queries().some((query) => query.edited);
  const approve = reporting(() => (isPlain() ? send({ correct: true }) : open(true)));
  const right = iconButton("thumbs-up", t("This is right"), approve);
  const wrong = iconButton("thumbs-down", t("This is wrong"), () => open(false));
  const comment = button(null, t("Add a comment"), () => open(turn.feedback.correct));
  const show = () => {
    const { feedback } = turn;
    right.setAttribute("aria-pressed", feedback?.correct === true);
    wrong.setAttribute("aria-pressed", feedback?.correct === false);
    fill(said, feedback && h("small", t("Sent for review")));
    comment.hidden = !feedback || Boolean(feedback.comment);
  };
  show();
  return h("span.feedback", said, comment, right, wrong);
}

function openFeedback(earlier, queries, send) {
  let { correct } = earlier;
  let query = queries.find(({ step }) => step === earlier.step) ?? queries.at(-1);
  const comment = h("textarea", { rows: 3, maxlength: 10_000 });
  comment.value = earlier.comment ?? "";
  const first = query?.edited || earlier.sql || query?.sql || "";
  const editor = new SqlEditor(first, { label: t("Corrected SQL"), isEditable: true });
  const choose = (index) => {
    query = queries[index];
    editor.value = query.sql;
  };
  const choices = queries.map(({ question }, index) => [index, question]);
  const submit = () => {
    const sql = editor.holds(query?.sql ?? "") ? "" : editor.value;
    return send({ correct, comment: comment.value.trim(), sql, step: query?.step });
  };
  openForm(
    { title: t("Was the reply right?"), action: t("Send for review"), submit },
    segments(t("The reply was"), VERDICTS, correct, (verdict) => (correct = verdict)),
    field(t("Comment"), comment),
    queries.length > 1 &&
      field(t("Query"), select(t("Query"), choices, queries.indexOf(query), choose)),
    h(".card", editor.element),
    h(
      "small",
      t("Curators see the question, the SQL and your comment, but not the rows or the answer."),
    ),
  );
}
