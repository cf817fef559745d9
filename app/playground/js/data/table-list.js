// The tables of a database, searchable by name, column and comment.
import { fill, h, icon } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { may } from "../core/session.js";
import { button } from "../ui/controls.js";
import { rove } from "../ui/roving.js";

const TABLES_AT_A_TIME = 100;

// Underscores count as spaces, and full-width letters as plain ones.
const fold = (text) => text.normalize("NFKC").toLowerCase().replaceAll("_", " ");
const columnText = (column) => fold(`${column.name} ${column.comment}`);

export function tableList(every, onPreview) {
  // A family of shards is one entry, its newest table, which any shard's name finds.
  const shardNames = new Map();
  for (const { family, name } of every) {
    if (family)
      shardNames.set(family.name, `${shardNames.get(family.name) ?? family.name} ${name}`);
  }
  const shown = every.filter(({ family, name }) => !family || family.last === name);
  const tables = [
    ...shown.filter((each) => !each.copy_of),
    ...shown.filter((each) => each.copy_of),
  ];
  const entries = tables.map((table) => ({
    table,
    title: fold(`${shardNames.get(table.family?.name) ?? table.name} ${table.comment}`),
    columns: table.columns.map(columnText).join(" "),
  }));
  const list = rove(h(".tables"), "summary");
  const total = h("small", { role: "status" });
  const label = t("Search tables and columns");
  const search = h("input", { "type": "search", "placeholder": label, "aria-label": label });

  const show = () => {
    const words = fold(search.value).split(/\s+/).filter(Boolean);
    const found = matching(entries, words);
    const more = button(null, t("Show more"), () => {
      const next = list.childElementCount - 1;
      drawMore();
      list.children[next].querySelector("summary").focus();
    });
    const drawMore = () => {
      more.remove();
      const batch = found.slice(list.childElementCount, list.childElementCount + TABLES_AT_A_TIME);
      list.append(...batch.map(({ table }) => tableEntry(table, words, onPreview)));
      if (list.childElementCount < found.length) list.append(more);
    };
    fill(list);
    drawMore();
    list.scrollTop = 0;
    const counts = { found: found.length, total: tables.length };
    fill(
      total,
      words.length
        ? t("{found} of {total} tables", counts)
        : count(tables.length, "{n} table", "{n} tables"),
    );
  };
  search.addEventListener("input", show);
  show();
  return h(".table-list", h(".search", icon("search"), search), total, list);
}

// Tables that match by their own name come before those that match by a column.
function matching(entries, words) {
  const hasAll = (text) => words.every((word) => text.includes(word));
  const byColumn = ({ title, columns }) => !hasAll(title) && hasAll(`${title} ${columns}`);
  return [...entries.filter(({ title }) => hasAll(title)), ...entries.filter(byColumn)];
}

function tableEntry(table, words, onPreview) {
  const { family } = table;
  const name = family?.name ?? table.name;
  const summary = h(
    "summary",
    { title: `${name}\n${table.comment}`.trim() },
    icon("chevron-right"),
    h("span.name", name, table.comment && h("small", table.comment)),
    table.is_view && h("span.tag", t("view")),
    family && h("span.tag", t("{n} shards", { n: family.count })),
    table.doubts?.length > 0
      ? h("span.tag.caution", t("needs a choice"))
      : table.notes?.length > 0 && h("span.tag", count(table.notes.length, "{n} note", "{n} notes")),
    table.copy_of && h("span.tag", t("copy")),
  );
  const element = h("details", summary);
  const expand = () =>
    element.append(
      h(
        "ul",
        family &&
          h("li", h("small", t("{first} to {last}. Query several with UNION ALL.", family))),
        table.copy_of && h("li", h("small", t("A copy of {copy_of}, not live data.", table))),
        table.doubts?.map(({ question }) => h("li", h("small", said(question)))),
        table.notes?.map((note) => h("li", h("small", said(note)))),
        table.columns.map((column) => columnEntry(column, words)),
      ),
      may("/sql") && button("eye", t("Preview rows"), () => onPreview(table)),
    );
  element.addEventListener("toggle", expand, { once: true });
  return element;
}

function columnEntry(column, words) {
  const type = (column.declared_type || column.type).toLowerCase();
  return h(
    words.some((word) => columnText(column).includes(word)) ? "li.match" : "li",
    h("span.name", { title: column.name }, column.name),
    column.primary_key && h("span.key", { title: t("Primary key") }, icon("key-round")),
    h("span.type", { title: type }, type),
    column.comment && h("small", column.comment),
  );
}
