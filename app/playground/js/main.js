// Builds the page and switches between the caller's views, which the address's fragment names.
import { createAssistantView } from "./assistant/view.js";
import { access, address } from "./core/api.js";
import { fill, h, icon, set } from "./core/dom.js";
import { locale, t } from "./core/i18n.js";
import { hashOf, route } from "./core/route.js";
import { identify, may, SQL_AGENT, wantedPage } from "./core/session.js";
import { createDataView } from "./data/view.js";
import { createBoardView } from "./links/board-view.js";
import { createSharedView } from "./links/shared-view.js";
import { createReviewView } from "./review/view.js";
import { createTranslateView } from "./translate/view.js";
import { nothingToUsePanel, showAccount, signInPanel } from "./ui/account.js";
import { CONFIRMED, keepConfirmed } from "./ui/confirming.js";
import { button } from "./ui/controls.js";
import { createHeader } from "./ui/header.js";
import { errorNotice } from "./ui/notices.js";
import { banner, checkService } from "./ui/service-status.js";

const VIEWS = [
  { hash: "#data", symbol: "database", title: t("Ask data"), create: createDataView },
  { hash: "#translate", symbol: "languages", title: t("Translate"), create: createTranslateView },
  { hash: "#assistant", symbol: "sparkles", title: t("Assistant"), create: createAssistantView },
  { hash: "#board", symbol: "layout-dashboard", title: t("Board"), create: createBoardView },
  { hash: "#review", symbol: "badge-check", title: t("Review"), create: createReviewView },
];
// It has no tab. Someone who may not open a link is told so by the service.
const SHARED = { hash: "#shared", title: t("Shared"), create: createSharedView };
const mayQuery = () => access.me.databases.length > 0 && [`/${SQL_AGENT}`, "/sql"].some(may);
const IS_USABLE = {
  "#data": mayQuery,
  "#translate": () => may("/translate-file/stream"),
  "#assistant": () => may("/assistant/stream"),
  "#board": () => mayQuery() || (may("/assistant") && access.me.tools.includes("ask_database")),
  "#review": () => mayQuery() && access.me.curator,
};
const main = h("main", { tabindex: -1 });
const navigation = h("nav");
const skip = button(null, t("Skip to the content"), skipToContent, "primary.skip");
let views = [];
let shown;

function showView() {
  // An address that another person left in this tab names nothing of this one's.
  const isAnothers = (history.state?.owner ?? access.me.id) !== access.me.id;
  const { view: hash, id: named } = route();
  shown = [...views, SHARED].find((view) => view.hash === hash) ?? views[0];
  const id = shown.hash === hash && (shown === SHARED || !isAnothers) ? named : "";
  history.replaceState({ owner: access.me.id }, "", id === named ? location.href : shown.hash);
  // A view is built on its first visit and then kept.
  shown.element ??= main.appendChild(shown.create());
  for (const view of [...views, SHARED]) {
    if (view.element) view.element.hidden = view !== shown;
    if (view.link) set(view.link, "aria-current", view === shown && "page");
  }
  if (shown.link) shown.link.href = hashOf(shown.hash, id);
  showTitle();
  shown.element.dispatchEvent(new CustomEvent("visit", { detail: id }));
}

const showTitle = () => (document.title = `${shown.title} · AskServe`);

function skipToContent() {
  (shown?.element.querySelector("[data-entry]") ?? main).focus();
}

function showViews() {
  for (const view of views) view.link = h("a", { href: view.hash }, icon(view.symbol), view.title);
  navigation.append(...views.map((view) => view.link));
  addEventListener("hashchange", showView);
  addEventListener("pagelanguage", showTitle);
  showView();
}

async function start() {
  const showAlone = (panel) => fill(main, h(".gate", h(".problem", panel)));
  await checkService();
  try {
    await identify();
  } catch (error) {
    return showAlone(errorNotice(error, () => location.reload()));
  }
  showAccount();
  if (!access.me) return showAlone(signInPanel());
  if (location.hash === CONFIRMED) close();
  keepConfirmed();
  if (wantedPage()) return location.replace(address(wantedPage()));
  // What a failed sign-in left in the address is no longer true.
  history.replaceState(history.state, "", location.pathname + location.hash);
  views = VIEWS.filter((view) => IS_USABLE[view.hash]());
  if (views.length) showViews();
  else showAlone(nothingToUsePanel());
}

const markLanguage = () => (document.documentElement.lang = locale());
addEventListener("pagelanguage", markLanguage);
markLanguage();
const header = createHeader(navigation);
header.prepend(skip);
document.body.append(header, banner, main);
await start();
