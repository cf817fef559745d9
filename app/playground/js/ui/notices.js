// Errors and warnings: what happened, the service's own words, and what to do.
import { access } from "../core/api.js";
import { h, icon } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { said } from "../core/notices.js";
import { signInWithProvider } from "../core/session.js";
import { button } from "./controls.js";
import { doubtsNotice } from "./doubts.js";
import { openKeyDialog } from "./key-dialog.js";

// By error code, else by HTTP status.
const EXPLANATIONS = {
  unreachable: [t("The service cannot be reached"), t("Check that it is running, then try again.")],
  interrupted: [t("The connection was lost"), t("What is shown is incomplete. Try again.")],
  sql_refused: [t("The query was refused"), t("Correct the SQL, or reword the question.")],
  sql_failed: [t("The query failed"), t("Correct the SQL, or reword the question.")],
  query_timeout: [t("The query took too long"), t("Narrow it, or try again later.")],
  content_filtered: [t("The model's provider blocked this text"), t("Reword it and try again.")],
  unusable_output: [t("The model's reply was unusable"), t("Reword it and try again.")],
  database_unavailable: [
    t("The database cannot be reached"),
    t("Run askserve doctor on the server to find the cause."),
  ],
  store_unavailable: [t("Saved work cannot be reached"), t("Questions are still answered.")],
  audit_unavailable: [t("Queries are paused"), t("Run askserve doctor on the server to find the cause.")],
  over_quota: [t("Your storage is used up"), t("Questions are still answered.")],
  unreadable_file: [t("The file cannot be read"), t("Nothing was kept. Upload it again once it is mended.")],
  budget_spent: [t("Your token budget is used up"), t("What needs no model still works.")],
  confirmation_needed: [t("Confirm that it is you"), t("Try again, or reload the page.")],
  401: [t("Your session has ended"), t("Sign in again, or reload the page.")],
  403: [t("This is not allowed"), t("Ask whoever runs this service for access.")],
  404: [t("That is no longer there"), t("Reload the page.")],
  413: [t("The request is too large"), t("Send a shorter text, or start a new conversation.")],
  422: [t("The request was not accepted"), t("Correct it and try again.")],
  429: [t("Too many requests"), t("Wait a moment, then try again.")],
  502: [t("The model failed"), t("Try again. If it goes on, check the service's log.")],
  503: [t("The service is not ready"), t("Wait a moment, then try again.")],
  504: [t("The reply took too long"), t("Wait a moment, then try again.")],
};
const UNEXPECTED = [
  t("Something went wrong"),
  t("Try again. If it goes on, check the service's log."),
];

/** `own` holds explanations, by code, that fit the action better than the usual ones. */
export function errorNotice(error, retry, own = {}) {
  if (error.doubts?.length) return doubtsNotice(error.doubts, retry, errorNotice);
  const [title, advice] =
    own[error.code] ?? EXPLANATIONS[error.code] ?? EXPLANATIONS[error.status] ?? UNEXPECTED;
  const isSoon = error.retryAfter && error.code !== "budget_spent";
  const wait = isSoon && t("Try again in {n} s.", { n: Math.ceil(error.retryAfter) });
  const actions = [
    error.status === 401 &&
      access.ways.includes("oidc") &&
      button(null, t("Sign in"), signInWithProvider, "plain"),
    [401, 403].includes(error.status) &&
      access.ways.includes("key") &&
      access.me?.signed_in_with !== "proxy" &&
      button("key-round", t("Enter a key"), openKeyDialog, "plain"),
    retry && button("rotate-ccw", t("Try again"), retry, "plain.retry"),
  ].filter(Boolean);
  return problemNotice(
    h("strong", title),
    // What a 401 says, such as which header to send, is for programs.
    error.message && error.status !== 401 && h("p.detail", said(error.message)),
    h("p", wait || advice),
    actions.length > 0 && h(".row", actions),
  );
}

export const problemNotice = (...content) =>
  h(".notice.error", { role: "alert" }, icon("circle-exclamation-point"), h("div", content));

/** What was assumed in reading files. Only what may bear on a result looks like a warning. */
export const fileNotes = ({ notes = [], warnings = [] }) =>
  notes.map((note) =>
    warnings.includes(note) ? warningNotice(note) : h("small.file-note", { role: "note" }, said(note)),
  );

export const warningNotices = (texts) => texts.map((text) => warningNotice(text));

export function warningNotice(text, action) {
  const content = h("div", h("p", said(text)), action instanceof Node && h(".row", action));
  return h(".notice.warning", { role: "note" }, icon("triangle-exclamation-point"), content);
}
