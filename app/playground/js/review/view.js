// "Review", for curators: what people said of replies, and a database's verified queries.
import { access, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { preferences } from "../core/storage.js";
import { button, searchBox, sections, select } from "../ui/controls.js";
import { PagedList } from "../ui/paged-list.js";
import { feedbackEntry, verifiedEntry } from "./entries.js";
import { openExport, openImport } from "./transfer.js";
import { openVerifying, pathOf } from "./verifying.js";

export function createReviewView() {
  const choices = access.me.databases.map((name) => [name, name]);
  const picker = select(t("Database"), choices, preferences.get("database"), () => load());
  const news = h("p.news", { role: "status" });
  const desk = (list) => ({ database: picker.value, list, tell: (text) => fill(news, text) });
  let search = "";

  const waiting = new PagedList({
    read: async (cursor) => {
      const page = await get(`${pathOf(picker.value)}/review?cursor=${cursor}`);
      return [[...page.set_aside, ...page.entries], page.next];
    },
    draw: (record) =>
      record.fault
        ? verifiedEntry(record, desk(waiting), { leavesWhenMended: true })
        : feedbackEntry(record, desk(waiting)),
    whenEmpty: () => t("Nothing is waiting. Replies that people mark right or wrong come here."),
  });
  const verified = new PagedList({
    read: async (cursor) => {
      const query = new URLSearchParams({ search, cursor });
      const page = await get(`${pathOf(picker.value)}/verified?${query}`);
      return [page.verified, page.next];
    },
    draw: (query) => verifiedEntry(query, desk(verified)),
    whenEmpty: () => (search ? t("Nothing matches.") : t("No query has been verified yet.")),
  });
  waiting.items.className = verified.items.className = "records";
  const tools = h(
    ".row.toolbar",
    searchBox(t("Search questions and SQL"), (words) => {
      search = words;
      verified.load();
    }),
    button("plus", t("Add…"), () => openVerifying(picker.value, {}, load), "plain"),
    button("file-up", t("Import…"), () => openImport(picker.value, load), "plain"),
    button("download", t("Export…"), () => openExport(picker.value), "plain"),
  );
  const switcher = sections("#review", { "": t("To review"), "verified": t("Verified queries") });
  let shown = waiting;

  function load() {
    for (const list of [waiting, verified]) {
      list.element.hidden = list !== shown;
      // Another database's entries must not stay under this one's name.
      fill(list.items);
    }
    tools.hidden = shown !== verified;
    fill(news);
    shown.load();
  }

  const onvisit = ({ detail }) => {
    shown = detail === "verified" ? verified : waiting;
    switcher.show(shown === verified ? "verified" : "");
    load();
  };
  const header = h("header.row", h("h2", t("Review")), switcher.element, h("span.spacer"), picker);
  const parts = [header, tools, news, waiting.element, verified.element];
  return h(".page", { onvisit }, h(".page-column", parts));
}
