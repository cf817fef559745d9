// One piece of feedback, or one verified query, with what a curator can do about it.
import { remove } from "../core/api.js";
import { h } from "../core/dom.js";
import { t, when } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { SqlEditor } from "../data/sql-editor.js";
import { button } from "../ui/controls.js";
import { confirmRemoval, reporting } from "../ui/forms.js";
import { problemNotice } from "../ui/notices.js";
import { openVerifying, pathOf } from "./verifying.js";

const heading = (question, tags) => h(".bar.heading", h("h3", question), tags);
const foot = (who, time, ...tools) =>
  h(".bar.foot", h("small", who, " · ", when(time)), h("span.spacer"), tools);

/** `desk` has the `database`, its `list`, and `tell(text)`. */
export function feedbackEntry(entry, { database, list, tell }) {
  const { id, question, sql, corrected_sql: corrected } = entry;
  const verify = () =>
    openVerifying(database, { question, sql: corrected || sql, review: id }, (verified) => {
      list.remove(element);
      tell(t("“{question}” is verified.", verified));
    });
  const dismiss = async () => {
    await remove(`${pathOf(database)}/review/${id}`);
    list.remove(element);
  };
  const element = h(
    "li.card",
    heading(question, [
      entry.is_follow_up && h("span.tag.caution", t("Follow-up")),
      entry.correct ? h("span.tag", t("Right")) : h("span.tag.wrong", t("Wrong")),
    ]),
    entry.comment && h("p.comment", entry.comment),
    sql && new SqlEditor(sql).element,
    corrected && new SqlEditor(corrected, { label: t("Corrected SQL") }).element,
    foot(
      entry.author,
      entry.created,
      button("x", t("Dismiss"), reporting(dismiss)),
      button("badge-check", t("Verify…"), verify, "plain"),
    ),
  );
  return element;
}

/** In the review list, one that is mended leaves. */
export function verifiedEntry(query, desk, { leavesWhenMended = false } = {}) {
  const { database, list, tell } = desk;
  const { id, question, sql, fault } = query;
  const change = () =>
    openVerifying(database, { question, sql, replaces: id }, (verified) => {
      if (!leavesWhenMended) element.after(verifiedEntry(verified, desk));
      list.remove(element);
      tell(t("“{question}” is verified.", verified));
    });
  const askToDelete = () =>
    confirmRemoval({
      title: t("Delete this verified query?"),
      text: t("“{question}” will go to the model again.", query),
      action: t("Delete"),
      submit: () => remove(`${pathOf(database)}/verified/${id}`),
      onDone: () => list.remove(element),
    });
  const why =
    fault &&
    problemNotice(
      h("strong", t("It no longer runs, so the model is asked instead")),
      h("p.detail", said(fault)),
    );
  // Fifty alerts at once would drown the list when it is read aloud.
  if (why) why.role = "note";
  const element = h(
    "li.card",
    heading(question, fault && h("span.tag.wrong", t("Set aside"))),
    why && h(".notes", why),
    new SqlEditor(sql).element,
    foot(
      query.curator,
      query.updated,
      button("trash", t("Delete"), askToDelete),
      button("pencil", fault ? t("Mend…") : t("Change…"), change, "plain"),
    ),
  );
  return element;
}
