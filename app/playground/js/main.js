// Builds the page and switches between the caller's views, which the address's fragment names.
import { createAssistantView } from "./assistant/view.js";
import { access, address } from "./core/api.js";
import { fill, h, icon, set } from "./core/dom.js";
import { locale, t } from "./core/i18n.js";
import { identify, may, wantedPage } from "./core/session.js";
import { createDataView } from "./data/view.js";
import { createTranslateView } from "./translate/view.js";
import { nothingToUsePanel, showAccount, signInPanel } from "./ui/account.js";
import { createHeader } from "./ui/header.js";
import { errorNotice } from "./ui/notices.js";
import { banner, checkService } from "./ui/service-status.js";

const VIEWS = [
  { hash: "#data", symbol: "database", title: t("Ask data"), create: createDataView },
  { hash: "#translate", symbol: "languages", title: t("Translate"), create: createTranslateView },
  { hash: "#assistant", symbol: "sparkles", title: t("Assistant"), create: createAssistantView },
];
const IS_USABLE = {
  "#data": () => access.me.databases.length > 0 && ["/sql-agent", "/sql"].some(may),
  "#translate": () => may("/translate/stream_events"),
  "#assistant": () => may("/assistant/stream"),
};
const main = h("main");
const navigation = h("nav");
let views = [];

function showView() {
  const chosen = views.find((view) => view.hash === location.hash) ?? views[0];
  // A view is built on its first visit and then kept, with its conversation.
  chosen.element ??= main.appendChild(chosen.create());
  for (const view of views) {
    if (view.element) view.element.hidden = view !== chosen;
    set(view.link, "aria-current", view === chosen && "page");
  }
  document.title = `${chosen.title} · AskServe`;
}

function showViews() {
  for (const view of views) view.link = h("a", { href: view.hash }, icon(view.symbol), view.title);
  navigation.append(...views.map((view) => view.link));
  addEventListener("hashchange", showView);
  addEventListener("pagelanguage", showView);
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
  if (wantedPage()) return location.replace(address(wantedPage()));
  // What a failed sign-in left in the address is no longer true.
  history.replaceState(null, "", location.pathname + location.hash);
  views = VIEWS.filter((view) => IS_USABLE[view.hash]());
  if (views.length) showViews();
  else showAlone(nothingToUsePanel());
}

const markLanguage = () => (document.documentElement.lang = locale());
addEventListener("pagelanguage", markLanguage);
markLanguage();
document.body.append(createHeader(navigation), banner, main);
await start();
