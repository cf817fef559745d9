// Pins one query of a turn to the caller's board, and shares it.
import { address, remove, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { isUpload } from "../core/uploads.js";
import { button, copyButton, field, openDialog } from "../ui/controls.js";
import { openForm, reporting, titleInput } from "../ui/forms.js";

const PATHS = { share: "shared", pin: "pins" };
const WHAT_IT_SHOWS = t(
  "A colleague who is signed in sees the title and the SQL. The query runs with their own rights, so they see only their own rows.",
);
const removed = new Set();

// The service's own idea of its address may be a proxy's inner one.
export const shareAddress = (token) => address(`playground#shared/${token}`);

export async function unlink(kind, id) {
  await remove(`${PATHS[kind]}/${id}`);
  removed.add(id);
  refreshLinks(document);
}

export function refreshLinks(within) {
  for (const each of within.querySelectorAll(".links")) each.dispatchEvent(new Event("refresh"));
}

/** They are hidden until the turn is saved. `step` is the assistant's. */
export function linkButtons(turn, { question, sql, step }) {
  const find = (kind) =>
    turn.links.find((link) => link.kind === kind && link.sql === sql && !removed.has(link.id));
  const create = async (kind, title) => {
    await turn.chartSaved();
    const made = await request("POST", `turns/${turn.id}/${kind}`, { sql, step, title });
    turn.links.push({ id: made.id ?? made.token, kind, sql });
    refreshLinks(turn.element);
  };
  const togglePin = () => (find("pin") ? unlink("pin", find("pin").id) : create("pin"));
  const showLink = () => openLink(find("share").id);
  const askToShare = () => {
    const title = titleInput(question);
    const submit = () => create("share", title.value);
    const form = {
      title: t("Share this result"),
      action: t("Create link"),
      submit,
      onDone: showLink,
    };
    openForm(form, field(t("Title"), title), h("small", WHAT_IT_SHOWS));
  };
  const pin = button("pin", "", reporting(togglePin));
  const share = button("link", "", () => (find("share") ? showLink() : askToShare()));
  const show = () => {
    element.hidden = !turn.id;
    for (const [control, link, label] of [
      [pin, find("pin"), find("pin") ? t("Unpin") : t("Pin")],
      [share, find("share"), find("share") ? t("Shared") : t("Share")],
    ]) {
      control.classList.toggle("active", Boolean(link));
      fill(control.lastChild, label);
    }
  };
  const element = h("span.links", { onrefresh: show }, pin, !isUpload(turn.database) && share);
  show();
  return element;
}

function openLink(token) {
  const link = h("input", { readonly: true, value: shareAddress(token) });
  const revoke = async () => {
    await unlink("share", token);
    dialog.close();
  };
  const dialog = openDialog(
    t("Share this result"),
    field(t("Link"), link),
    h("small", WHAT_IT_SHOWS),
    h(
      "footer",
      button(null, t("Revoke the link"), reporting(revoke), "plain"),
      copyButton(() => link.value, "primary"),
    ),
  );
  link.focus();
  link.select();
}
