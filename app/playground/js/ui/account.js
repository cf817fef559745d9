// The header's button for whoever is signed in, and the panel for whoever is not.
import { access } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { locale, Phrase, t } from "../core/i18n.js";
import { refresh, signInWithProvider, signOut } from "../core/session.js";
import { button, iconButton, openDialog } from "./controls.js";
import { openKeyDialog } from "./key-dialog.js";
import { errorNotice, problemNotice } from "./notices.js";
import { welcomePanel } from "./welcome.js";

const FAILURES = {
  sign_in_unavailable: t("The sign-in provider cannot be reached. Try again later."),
  sign_in_denied: t("The sign-in was cancelled or refused."),
  sign_in_stale: t("The sign-in took too long, or began at another address. Try again."),
  sign_in_too_large: t("Your account has too many details to keep. Tell whoever runs this service."),
};
const OTHER_FAILURE = t("The sign-in failed. The service's log has the cause.");

export const accountArea = h(".row.account");

export function showAccount() {
  const { me, ways } = access;
  const keyButton = iconButton("key-round", t("API key"), openKeyDialog);
  keyButton.classList.toggle("active", me?.signed_in_with === "key_session");
  const left = me?.token_budget?.left;
  fill(
    accountArea,
    left != null && h("small.budget", t("{n} tokens left", { n: left })),
    me && access.required && button(null, me.name, openAccount, "quiet.who"),
    ways.includes("key") && me?.signed_in_with !== "proxy" && keyButton,
  );
}

export function signInPanel() {
  const failed = new URLSearchParams(location.search).get("failed");
  const reason = Object.hasOwn(FAILURES, failed) ? FAILURES[failed] : OTHER_FAILURE;
  const [hasProvider, hasKeys] = ["oidc", "key"].map((way) => access.ways.includes(way));
  const [title, text] = hasProvider
    ? [t("Sign in to continue"), t("Use your organisation's account.")]
    : hasKeys
      ? [t("A valid API key is needed"), t("Enter a key from whoever runs this service.")]
      : [t("Sign in to continue"), t("Open this page through your organisation's sign-in address.")];
  return welcomePanel(
    "key-round",
    title,
    text,
    h(
      ".ways",
      failed && problemNotice(h("p", reason)),
      hasProvider && button(null, t("Sign in"), signInWithProvider, "primary"),
      hasKeys && button(null, t("Enter a key"), openKeyDialog, hasProvider ? "plain" : "primary"),
    ),
  );
}

export function nothingToUsePanel() {
  const { me } = access;
  const hasNoRole = !me.role && !me.signed_in_with.startsWith("key");
  const text = hasNoRole
    ? t("You are signed in as {name}, but none of your groups has a role here.", me)
    : t("{name} may use none of this page's tabs.", me);
  const advice = h("p", t("Ask whoever runs this service for access."));
  return welcomePanel("key-round", t("No access"), text, h(".ways", advice, signOutButton()));
}

function openAccount() {
  const { name, role, token_budget: budget } = access.me;
  const resets = new Phrase(() => new Date(budget.resets_at).toLocaleString(locale()));
  const facts = [
    [t("Signed in as"), name],
    role && [t("Role"), role],
    budget?.left != null && [t("Tokens left"), t("{left} of {limit}", budget)],
    budget && [t("The budget resets"), resets],
  ].filter(Boolean);
  const list = h(
    "dl.tools",
    facts.map(([term, value]) => [h("dt", term), h("dd", value)]),
  );
  openDialog(t("Account"), list, h("footer", signOutButton())).classList.add("narrow");
}

function signOutButton() {
  const fault = h("div");
  const leave = () => signOut().catch((error) => fill(fault, errorNotice(error)));
  return access.me.can_sign_out && [fault, button(null, t("Sign out"), leave, "plain")];
}

addEventListener("accountchange", showAccount);
addEventListener("runend", () => access.me?.token_budget && refresh());
