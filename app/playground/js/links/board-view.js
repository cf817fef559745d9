// "Board": the caller's pins, each run afresh, and the links that they have shared.
import { get, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t, when } from "../core/i18n.js";
import { hashOf } from "../core/route.js";
import { cardFoot } from "../data/query-card.js";
import { SqlEditor } from "../data/sql-editor.js";
import { resultView } from "../results/view.js";
import { button, copyButton, iconButton, sections, spinner } from "../ui/controls.js";
import { askForTitle, confirmRemoval } from "../ui/forms.js";
import { errorNotice, warningNotice } from "../ui/notices.js";
import { PagedList } from "../ui/paged-list.js";
import { remarksOn } from "../ui/reply.js";
import { shareAddress, unlink } from "./buttons.js";
import { askToRevoke } from "./shared-view.js";

const PINS_AT_A_TIME = 12;
// A board must not take all of its owner's turns at the database, or the browser's connections.
const lanes = Array.from({ length: 3 }, () => Promise.resolve());
const inTurn = (work) => lanes.push(lanes.shift().then(work));

export function createBoardView() {
  const pins = new PagedList({
    read: async (cursor) => {
      const page = await get(`pins?limit=${PINS_AT_A_TIME}&cursor=${cursor}`);
      return [page.pins, page.next];
    },
    draw: (pin) => pinCard(pin, pins),
    whenEmpty: () => t("Pin a result, and it is shown here with today's rows."),
  });
  const shares = new PagedList({
    read: async (cursor) => {
      const page = await get(`shared?cursor=${cursor}`);
      return [page.shares, page.next];
    },
    draw: (share) => shareEntry(share, shares),
    whenEmpty: () => t("You have shared no links."),
  });
  pins.items.className = "board";
  shares.items.className = "records";
  const switcher = sections("#board", { "": t("Pins"), "links": t("Shared links") });
  let shown = pins;
  const refresh = button("refresh-cw", t("Refresh"), () => shown.load(), "plain");
  const onvisit = ({ detail }) => {
    shown = detail === "links" ? shares : pins;
    switcher.show(shown === shares ? "links" : "");
    for (const list of [pins, shares]) list.element.hidden = list !== shown;
    shown.load();
  };
  const header = h("header.row", h("h2", t("Board")), switcher.element, h("span.spacer"), refresh);
  return h(".page", { onvisit }, h(".page-column.wide", header, pins.element, shares.element));
}

function pinCard(pin, list) {
  const path = `pins/${pin.id}`;
  const title = h("h3", pin.question);
  const body = h(".pin-body");
  const faults = h(".notes");
  const foot = h("div");
  const remarks = h(".notes");
  const sql = new SqlEditor(pin.sql, { folds: true }).element;
  let saving = Promise.resolve();

  const onChoices = (chart) => {
    pin.chart = chart;
    const failed = () => fill(faults, warningNotice(t("The chart's choices were not saved.")));
    saving = saving.then(() => request("PATCH", path, { chart })).catch(failed);
  };
  const read = async () => {
    if (!card.isConnected) return;
    try {
      const result = await get(path);
      fill(body, resultView(result, { choices: pin.chart, onChoices }));
      fill(remarks, remarksOn(result));
      fill(foot, cardFoot(result.ran, h("small", pin.database)));
    } catch (error) {
      fill(body);
      fill(faults, errorNotice(error, refresh));
    }
  };
  const refresh = () => {
    if (faults.contains(document.activeElement)) again.focus();
    fill(body, spinner(t("Running the query…")));
    for (const part of [remarks, faults, foot]) fill(part);
    inTurn(read);
  };
  const rename = async (chosen) => {
    await request("PATCH", path, { title: chosen });
    fill(title, chosen);
  };
  const askToUnpin = () =>
    confirmRemoval({
      title: t("Unpin"),
      text: t("“{title}” will leave your board.", { title: title.textContent }),
      action: t("Unpin"),
      submit: () => unlink("pin", pin.id),
      onDone: () => list.remove(card),
    });
  const again = iconButton("refresh-cw", t("Refresh this result"), refresh);
  const tools = [
    again,
    iconButton("pencil", t("Rename"), () => askForTitle(title.textContent, rename)),
    iconButton("pin-off", t("Unpin"), askToUnpin),
  ];
  const card = h("li.card", h(".bar.heading", title, tools), remarks, body, faults, foot, sql);
  refresh();
  return card;
}

function shareEntry({ id, question, database, created }, list) {
  const entry = h(
    "li.card",
    h(
      ".bar.heading",
      h(
        "h3",
        h("a", { href: hashOf("#shared", id) }, question),
        h("small", database, " · ", when(created)),
      ),
      copyButton(() => shareAddress(id)),
      button("trash", t("Revoke"), () => askToRevoke(id, () => list.remove(entry))),
    ),
  );
  return entry;
}
