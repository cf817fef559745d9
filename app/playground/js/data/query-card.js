// A query that is only read, with its rows.
import { h } from "../core/dom.js";
import { t, when } from "../core/i18n.js";
import { resultView } from "../results/view.js";
import { SqlEditor } from "./sql-editor.js";

export const verifiedTag = () =>
  h("span.tag", { title: t("A curator has checked this query for this question.") }, t("Verified"));

/** `ran` is when the rows were read. */
export const cardFoot = (ran, ...tools) =>
  h(
    ".bar.foot",
    ran && h("small", t("As of {time}", { time: when(ran) })),
    h("span.spacer"),
    tools,
  );

/** `options` are those of `resultView`. A query that was only checked has no columns. */
export function queryCard(result, options, foot) {
  const marks = result.verified && verifiedTag();
  const editor = new SqlEditor(result.sql, { marks, folds: true });
  const hasRun = result.columns.length > 0;
  if (!hasRun) editor.open();
  return h(".card", hasRun && resultView(result, options), foot, editor.element);
}

/** An input of /sql, which checks only SQL that has a question. Typed SQL is its own. */
export const checkedSql = (sql, database, question) => ({
  sql,
  database,
  question: (question || sql).slice(0, 10_000),
});
