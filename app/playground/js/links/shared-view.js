// A colleague's link: its query, run now with the viewer's own rights.
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t, when } from "../core/i18n.js";
import { cardFoot, queryCard } from "../data/query-card.js";
import { button, spinner } from "../ui/controls.js";
import { confirmRemoval } from "../ui/forms.js";
import { errorNotice } from "../ui/notices.js";
import { Reply } from "../ui/reply.js";
import { welcomePanel } from "../ui/welcome.js";
import { unlink } from "./buttons.js";

export function createSharedView() {
  const content = h(".page-column", { tabindex: -1 });
  let loads = 0;

  async function load(token) {
    const number = ++loads;
    const again = () => {
      content.focus();
      load(token);
    };
    fill(content, spinner(t("Running the query…")));
    const shown = await get(`shared/${encodeURIComponent(token || "-")}`).then(
      (shared) => sharedResult(shared, again),
      (error) => refusal(error, again),
    );
    if (number === loads) fill(content, shown);
  }

  return h(".page", { onvisit: ({ detail }) => load(detail) }, content);
}

export const askToRevoke = (token, onDone) =>
  confirmRemoval({
    title: t("Revoke the link"),
    text: t("It will stop working for everyone who has it."),
    action: t("Revoke"),
    submit: () => unlink("share", token),
    onDone,
  });

function sharedResult(shared, reload) {
  let table;
  const options = { choices: shared.chart, onTable: (shown) => (table = shown) };
  const facts = { ...shared, time: when(shared.created) };
  const revoke = shared.own && button("trash", t("Revoke"), () => askToRevoke(shared.id, reload));
  const foot = cardFoot(shared.ran, revoke, button("refresh-cw", t("Refresh"), reload));
  const card = queryCard(shared, options, foot);
  const told = new Reply(() => ({ table })).add(shared).finish();
  return [
    h(
      "header",
      h("h2", shared.question),
      h(
        "p",
        t("Shared by {author}, {time}. It ran just now on {database}, with your rights.", facts),
      ),
    ),
    h(".reply", told.element, card),
  ];
}

function refusal(error, retry) {
  // A link that was cut short or mistyped may not even have the form of one.
  if (error.status === 404 || error.code === "invalid_input") {
    const text = t("It was revoked, its conversation was deleted, or part of it is missing.");
    return welcomePanel("link", t("This link leads nowhere"), text);
  }
  return errorNotice(error, retry);
}
